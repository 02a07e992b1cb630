import pytest

from pairgauge.campaign.ledger.tables import steps
from pairgauge.campaign.platform import DeclinedError, Payment, PlatformError, RefusedError
from pairgauge.campaign.records import queue
from pairgauge_tasks.prolific.client import Client
from pairgauge_tasks.prolific.replies import Study
from tests.support.prolific import GARBLED, Crowd, the_study, to_the_end

OUTAGES = ["throttled", "server_error", *GARBLED]


def retry_at_once(driver):
    """Run every step once more, as if its back-off had passed. Gives the errors, by step."""
    with driver.campaign.write() as connection:
        connection.execute(steps.update().values(due_at=0))
    for kind in queue.KINDS:
        driver.step(kind)
    return {step.kind: step.error for step in driver.rows(steps) if step.error}


def test_a_long_outage_of_every_sort_parks_nothing_and_loses_nothing(launch, fake):
    driver, crowd = launch({"poll_seconds": 0.001}, budget={"answers": 30}), Crowd(fake)
    crowd.send_one()
    with fake.unreachable():
        for _ in range(queue.MAX_ATTEMPTS + 1):
            assert "Cannot reach Prolific" in retry_at_once(driver)["pay"]
    for fake.outage in OUTAGES:
        errors = retry_at_once(driver)
        assert errors["pay"].startswith("Prolific"), fake.outage
        assert errors["collect"].startswith("Prolific"), fake.outage
        assert not any(step.parked for step in driver.rows(steps))
    assert driver.campaign.peek().state == "running"
    fake.outage = None
    assert not retry_at_once(driver)
    to_the_end(driver, crowd)


def test_no_passing_fault_is_taken_for_a_mistake_in_the_campaign_file(launch, fake):
    [[project]] = fake.market.workspaces.values()
    driver = launch({"project": project}, recruiting=False)
    for fake.outage in OUTAGES:
        with pytest.raises(PlatformError) as failure:
            driver.platform.prepare()
        assert not isinstance(failure.value, RefusedError)


def test_a_timeout_leaves_the_outcome_unknown(launch, fake, monkeypatch):
    driver = launch()
    monkeypatch.setattr("pairgauge_tasks.prolific.client.TIMEOUT_SECONDS", 0.05)
    client = Client(driver.ledger, driver.platform.page_options)
    with fake.lock, pytest.raises(PlatformError, match="did not answer") as failure:
        client.get(Study, f"studies/{the_study(fake)['id']}/")
    assert not isinstance(failure.value, DeclinedError)


def test_a_garbled_reply_to_a_bonus_does_not_send_it_again(launch, fake):
    driver, session = launch(), Crowd(fake).send_one()
    fake.script.append(("/pay/", "maintenance page"))
    for _ in range(2):
        with pytest.raises(PlatformError):
            driver.platform.pay(Payment("t1", "bonus", 50, session.participant, session.id, ""))
    assert sum(call.endswith("/pay/") for call in fake.calls) == 1
