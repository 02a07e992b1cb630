import json
import re
import shlex
import socket
import subprocess
from contextlib import ExitStack
from pathlib import Path

import boto3
import pytest
from ruamel.yaml import YAML
from typer.main import get_command

from pairgauge_workers.cli import app
from pairgauge_workers.commands.common import open_campaign
from tests.support.campaigns import write_campaign
from tests.support.command_line import PROGRAMS, Process, pairgauge
from tests.support.page import PageRater, join_url
from tests.support.services import free_port, wait_until

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
SERVICES = YAML(typ="safe").load(DEPLOY / "compose.yaml")["services"]


@pytest.mark.slow
def test_the_compose_commands_run_a_panel_and_pass_their_health_checks(
    postgres, redis_server, monkeypatch
):
    monkeypatch.setenv("PAIRGAUGE_DATABASE_URL", postgres.new_database())
    monkeypatch.setenv("PAIRGAUGE_BROKER_URL", redis_server.url)
    monkeypatch.setenv("PATH", str(PROGRAMS), prepend=":")
    port = str(free_port())

    def on_loopback(words, name):
        text = shlex.join(words).replace("0.0.0.0", "127.0.0.1").replace("8800", port)
        # Containers have host names of their own; these processes share one.
        text = text.replace("--name worker", f"--name {name}")
        return shlex.split(text.replace("worker@$$HOSTNAME", f"{name}@{socket.gethostname()}"))

    with ExitStack() as stack:
        ours = {name: service for name, service in SERVICES.items() if "build" in service}
        for name, service in ours.items():
            stack.enter_context(Process(*on_loopback(service["command"], name), log=f"{name}.log"))
        settings = {
            "platform": {"kind": "panel"},
            "budget": {"answers": 10},
            "estimator": "tri-exp",
        }
        pairgauge("launch", path := write_campaign(".", **settings), "--yes")
        campaign = open_campaign(path, None)
        wait_until(lambda: "rating page" in Path("web.log").read_text())
        assert PageRater(join_url(campaign), "Somebody").work()
        wait_until(lambda: campaign.peek().state == "finished")
        for name, service in ours.items():
            form, *words = on_loopback(service["healthcheck"]["test"], name)
            check = words if form == "CMD" else ["sh", "-c", *words]
            wait_until(lambda check=check: subprocess.run(check, check=False).returncode == 0)


def test_every_service_has_a_health_check_and_no_secret_has_a_default():
    assert all("healthcheck" in service for service in SERVICES.values())
    secrets = re.findall(
        r"\$\{(\w*(?:PASSWORD|TOKEN))(.*?)\}", (DEPLOY / "compose.yaml").read_text()
    )
    assert len(secrets) >= 3
    for name, rest in secrets:
        assert rest.startswith(":?")
        assert f"\n{name}=\n" in (DEPLOY / "env.example").read_text()


@pytest.mark.parametrize("unit", sorted((DEPLOY / "systemd").iterdir()), ids=lambda path: path.name)
def test_a_systemd_unit_runs_a_command_that_exists(unit):
    _, name, *arguments = re.search(r"ExecStart=(.*)", unit.read_text())[1].split()
    assert get_command(app).commands[name].make_context(name, arguments).params


def test_the_iam_policy_allows_exactly_the_mturk_calls_that_we_make():
    statements = json.loads((DEPLOY / "iam-policy.json").read_text())["Statement"]
    allowed = {a for s in statements for a in s["Action"] if a.startswith("mechanicalturk:")}
    source = "".join(file.read_text() for file in ROOT.glob("tasks/*/mturk/*.py"))
    operations = boto3.client("mturk", endpoint_url="http://127.0.0.1:1").meta.method_to_api_mapping
    used = {name for method, name in operations.items() if f'"{method}"' in source}
    assert allowed == {f"mechanicalturk:{name}" for name in used}
