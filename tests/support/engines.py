"""Firefox and WebKit as Debian builds them, which Playwright cannot drive, and Caddy."""

import json
import os
import signal
import socket
import subprocess
from contextlib import contextmanager, suppress

import httpx

from tests.support.services import find_program, free_port, wait_until

_ELEMENT = "element-6066-11e4-a52e-4f735466cecf"


class Engine:
    """The few WebDriver commands that a whole task needs."""

    def click(self, selector):
        """With the mouse, once the element is there."""
        wait_until(lambda: self.has(selector), ignoring=RuntimeError)
        self.click_on(self.find({"using": "css selector", "value": selector})[_ELEMENT])

    def has(self, selector):
        return self.run("return !!document.querySelector(arguments[0])", selector)

    def run(self, script, *arguments):
        return self.execute({"script": script, "args": arguments})


class Firefox(Engine):
    """Through Marionette, which is built in: Debian has no geckodriver."""

    def __init__(self, connection):
        self.stream = connection.makefile("rwb")
        self._receive()
        self._call("NewSession", {})

    def open(self, url):
        self._call("Navigate", {"url": url})

    def find(self, query):
        return self._call("FindElement", query)

    def click_on(self, element):
        self._call("ElementClick", {"id": element})

    def execute(self, script):
        return self._call("ExecuteScript", script)

    def _call(self, command, parameters):
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        _, _, error, result = self._receive()
        if error:
            raise RuntimeError(error)
        return result.get("value")

    def _receive(self):
        length = b""
        while (digit := self.stream.read(1)).isdigit():
            length += digit
        return json.loads(self.stream.read(int(length)))


class WebKit(Engine):
    def __init__(self, http):
        self.http, self.session = http, "/session"
        self.session += "/" + self._call("", {"capabilities": {}})["sessionId"]

    def open(self, url):
        self._call("/url", {"url": url})

    def find(self, query):
        return self._call("/element", query)

    def click_on(self, element):
        self._call(f"/element/{element}/click", {})

    def execute(self, script):
        return self._call("/execute/sync", script)

    def _call(self, path, body):
        reply = self.http.post(self.session + path, json=body)
        if reply.is_error:
            raise RuntimeError(reply.text)
        return reply.json()["value"]


@contextmanager
def _listening(command, port, home):
    """The program, and all that it starts, with `home` for every file that it writes."""
    environment = {"PATH": os.environ["PATH"], "HOME": str(home)}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=environment, start_new_session=True, **quiet) as process:
        try:
            address = ("127.0.0.1", port)
            wait_until(lambda: not socket.create_connection(address).close(), ignoring=OSError)
            yield
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)


@contextmanager
def firefox(home):
    program, port = find_program("firefox-esr"), free_port()
    preferences = {
        "marionette.port": port,
        "network.dns.disabled": True,  # It then reaches loopback alone.
        "media.cubeb.force_null_context": True,  # It then has no sound device, on any machine.
    }
    lines = (f"user_pref({json.dumps(k)}, {json.dumps(v)});\n" for k, v in preferences.items())
    (home / "user.js").write_text("".join(lines))
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", home]
    with _listening(command, port, home), socket.create_connection(("127.0.0.1", port), 90) as to:
        yield Firefox(to)


@contextmanager
def webkit(home):
    port = free_port()
    screen = [find_program("xvfb-run"), "--auto-servernum", "--auth-file", home / "xauth"]
    command = [*screen, find_program("WebKitWebDriver"), f"--port={port}"]
    client = httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=90, trust_env=False)
    with _listening(command, port, home), client as http:
        yield WebKit(http)


@contextmanager
def caddy(home, port, site):
    """Serves these directives at https://localhost:`port`, with a certificate of its own."""
    options = "admin off\nskip_install_trust\nauto_https disable_redirects"
    block = f"https://localhost:{port} {{\nbind 127.0.0.1\ntls internal\n{site}\n}}"
    (home / "Caddyfile").write_text(f"{{\n{options}\n}}\n{block}\n")
    with _listening([find_program("caddy"), "run", "--config", home / "Caddyfile"], port, home):
        yield
