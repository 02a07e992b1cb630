"""The advice that `status` and the dashboard give."""

from pathlib import Path

from pairgauge.campaign.ledger.tables import steps
from pairgauge.campaign.records import control
from pairgauge.campaign.views.status import current_summary
from pairgauge_workers import monitor
from pairgauge_workers.celery import broker
from pairgauge_workers.commands.common import open_campaign
from pairgauge_workers.step_loop import run_due_steps
from tests.support.campaigns import Driver, write_campaign
from tests.support.command_line import pairgauge


def test_stalled_steps_get_the_one_remedy_that_fits(redis_server, monkeypatch):
    monkeypatch.setenv("PAIRGAUGE_BROKER_URL", redis_server.url)
    path, out = write_campaign(".", estimator="tri-exp"), Path("my runs").resolve()
    pairgauge("launch", path, "--out", out)
    campaign = open_campaign(path, out)
    with campaign.write() as connection:
        connection.execute(steps.update().values(due_at=steps.c.due_at - 100))

    def advice():
        [note] = monitor.observe(campaign, path)["attention"]
        return note

    assert "only just started" in advice()
    monkeypatch.setattr(monitor, "RECONNECT_SECONDS", 0)
    assert advice().endswith(f"Start `pairgauge worker --out '{out}'`.")
    broker.announce(redis_server.client, campaign.ledger.url, "busy")
    assert "although a worker is alive" in advice()
    redis_server.kill()
    monkeypatch.setenv("PAIRGAUGE_BROKER_URL", redis_server.url.replace("//", "//:hush@"))
    assert f"cannot be reached at 127.0.0.1:{redis_server.port}," in advice()
    with campaign.write() as connection:
        campaign.update(connection, runner="embedded")
    assert advice().endswith(f"Start `pairgauge run campaign.yaml --out '{out}'`.")


def test_tasks_that_a_pause_withdrew_raise_no_alarm_about_pay():
    driver = Driver(
        write_campaign(".", estimator="tri-exp", crowd={"raters": 0}, tasks_per_round=3)
    )
    driver.run_until(lambda: current_summary(driver.campaign)["tasks"]["open"] == 3)
    control.pause(driver.campaign)
    run_due_steps(driver.campaign)
    control.resume(driver.campaign)
    summary = current_summary(driver.campaign)
    assert (summary["tasks"]["unfilled"], summary["attention"]) == (3, [])
