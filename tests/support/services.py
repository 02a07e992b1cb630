"""Real Redis, PostgreSQL and Chromium, started on loopback for the tests that need them."""

import os
import pwd
import random
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import ExitStack, suppress
from pathlib import Path

import psycopg
import pytest
import redis

# Below those of campaigns and of outgoing connections. A UDP socket in the range above claims
# each one against other test processes.
_PORTS = range(12_000, 20_000)
_claims = ExitStack()


def find_program(name, *folders):
    path = os.pathsep.join([*map(str, folders), os.environ["PATH"]])
    if found := shutil.which(name, path=path):
        return found
    if os.environ.get("CI"):
        pytest.fail(f"{name} is not installed")
    pytest.skip(f"{name} is not installed")


def free_port():
    """One that stays this process's, even while its server is not listening."""
    while True:
        port = random.SystemRandom().choice(_PORTS)
        with suppress(OSError):
            claim = _claims.enter_context(socket.socket(type=socket.SOCK_DGRAM))
            claim.bind(("127.0.0.1", port + len(_PORTS)))
            socket.create_server(("127.0.0.1", port)).close()
            return port


def patience():
    """Seconds that outlast the start of a forked process: more on a busy machine."""
    return min(12, 2 + 2 * os.getloadavg()[0] / os.cpu_count())


def wait_until(condition, seconds=90, ignoring=()):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        try:
            if result := condition():
                return result
        except ignoring:
            pass
        time.sleep(0.05)
    raise TimeoutError(f"still not true after {seconds} s")


class Redis:
    def __init__(self, *options):
        self.program, self.options = find_program("redis-server"), options
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.client = redis.Redis.from_url(self.url)
        self.start()

    def start(self):
        command = [self.program, "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.process = subprocess.Popen([*command, *self.options], stdout=subprocess.DEVNULL)
        wait_until(self.client.ping, ignoring=redis.ConnectionError)

    def kill(self):
        self.process.kill()
        self.process.wait()


class Postgres:
    def __init__(self):
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
        self.programs = Path(find_program("initdb", *debian)).resolve().parent
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="pairgauge-postgres-"))
        self.owner = {}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            self.owner = {"user": nobody.pw_uid, "group": nobody.pw_gid}
            os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
        initdb = [self.programs / "initdb", "-D", self.folder, "-U", "pairgauge", "-E", "UTF8"]
        options = ["--auth=trust", "--no-sync", "--locale=C"]
        subprocess.run(initdb + options, check=True, capture_output=True, cwd="/", **self.owner)
        self.start()

    def start(self):
        command = [self.programs / "postgres", "-D", self.folder, "-p", str(self.port)]
        command += ["-h", "127.0.0.1", "-k", self.folder, "-c", "fsync=off"]
        self.process = subprocess.Popen(command, stderr=subprocess.DEVNULL, cwd="/", **self.owner)
        wait_until(lambda: self.execute("SELECT 1"), ignoring=psycopg.OperationalError)

    def crash(self):
        self.process.send_signal(signal.SIGQUIT)  # No checkpoint: the next start must recover.
        self.process.wait()

    def execute(self, statement):
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(statement)
        return True

    def url(self, database):
        return f"postgresql://pairgauge@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        name = f"ledger_{uuid.uuid4().hex}"
        self.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def remove(self):
        self.crash()
        shutil.rmtree(self.folder)


@pytest.fixture
def redis_server():
    server = Redis()
    yield server
    server.kill()


@pytest.fixture(scope="session")
def postgres():
    server = Postgres()
    yield server
    server.remove()


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    program = find_program("chromium")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    loopback_only = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=program, args=[*quiet, loopback_only])
        yield chromium
        chromium.close()


@pytest.fixture(params=["sqlite", "postgresql"])
def any_database(request, monkeypatch):
    if request.param == "postgresql":
        url = request.getfixturevalue("postgres").new_database()
        monkeypatch.setenv("PAIRGAUGE_DATABASE_URL", url)
