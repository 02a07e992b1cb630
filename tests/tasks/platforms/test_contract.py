"""What the campaign core relies on, checked against every platform through its real server."""

from contextlib import ExitStack
from dataclasses import replace

import pytest

from pairgauge.campaign.ledger import tables
from pairgauge.campaign.platform import Payment
from pairgauge.campaign.records import control, tasks
from pairgauge.campaign.views.audit import audit
from pairgauge_tasks.platforms import PLATFORMS
from pairgauge_tasks.sandbox.server import create_app
from pairgauge_tasks.serving import Server
from tests.support.campaigns import write_campaign
from tests.support.page import hosted
from tests.support.prolific import TOKEN, Crowd, FakeProlific
from tests.support.sandbox import new_state

SETTINGS = {
    "n_items": 8,
    "pay": {"per_task": 0.30, "pairs_per_task": 5, "bonus": 0.10},
    "budget": {"money": 5.00, "answers": 15},
}


@pytest.fixture(params=PLATFORMS)
def launch(request, tmp_path, monkeypatch):
    """Starts a campaign. Its `nudge` sends one more person, where they do not come unasked."""
    kind = request.param
    with ExitStack() as stack:

        def start(people=True, **changes):
            crowd = {"replay": "ratings.csv", **({} if people else {"raters": 0})}
            settings, platform = {**SETTINGS, "crowd": crowd, **changes}, {"kind": kind}
            if kind == "mturk":
                state = new_state(write_campaign(tmp_path, **settings), tmp_path / "state")
                platform["endpoint"] = stack.enter_context(Server(create_app(state))).url
            elif kind == "prolific":
                monkeypatch.setenv("PROLIFIC_API_TOKEN", TOKEN)
                fake = stack.enter_context(FakeProlific())
                platform = fake.platform()
            driver = stack.enter_context(hosted(tmp_path, platform=platform, **settings))
            nudges = {
                "panel": lambda: driver.rater().work(),
                "prolific": lambda: Crowd(fake).send_one(),
            }
            driver.nudge = nudges.get(kind, lambda: None)
            return driver

        yield start


@pytest.fixture
def finished(launch):
    return run_to_the_end(launch())


def run_to_the_end(driver):
    def is_over():
        driver.nudge()
        totals = driver.campaign.peek()
        assert totals.spent + totals.reserved <= totals.budget
        return totals.state == "finished"

    driver.run_until(is_over)
    return driver


def all_tasks(driver):
    return [tasks.as_task(driver.campaign, row) for row in driver.rows(tables.tasks)]


def test_a_campaign_runs_to_its_budget_at_the_quoted_price_and_the_books_agree(finished):
    totals, terms = finished.campaign.peek(), finished.context.platform.terms
    each = 40 + terms.fee("reward", 30, 1) + terms.fee("bonus", 10, 1)
    assert (totals.answers, totals.spent, totals.reserved) == (15, 3 * each, 0)
    assert not audit(finished.context).findings
    listings = finished.platform.books()
    assert sum(len(listing.progress.submissions) for listing in listings) == 3
    assert not any(listing.on_offer for listing in listings)
    assert not finished.platform.unfinished()


@pytest.mark.usefixtures("toys")
def test_choices_are_collected_and_paid_for(launch):
    question, one_task = {"prompt": "Which?", "kind": "odd-one-out"}, {"money": 5, "answers": 5}
    driver = launch(question=question, crowd=None, estimator="tally", budget=one_task)
    run_to_the_end(driver)
    [task] = all_tasks(driver)
    answered = [tuple(sorted((row.a, row.b, row.c))) for row in driver.rows(tables.answers)]
    assert sorted(answered) == sorted(task.pairs)
    assert not audit(driver.context).findings


def test_a_new_process_collects_the_same_work_and_can_read_it(finished):
    platform = type(finished.platform)(finished.campaign)
    for task in all_tasks(finished):
        [work] = platform.collect(task).submissions
        assert [work] == list(platform.collect(task).submissions)
        answered = [tuple(sorted(reply.items)) for reply in platform.parse(work.raw)]
        assert sorted(answered) == sorted(task.pairs)
    for garbage in ("", "<not an answer", "rating_0_0_1=high"):
        with pytest.raises(ValueError):  # noqa: PT011
            platform.parse(garbage)


def test_a_repeated_payment_is_made_once(finished):
    before = [dict(listing.paid) for listing in finished.platform.books()]
    work = {row.id: row for row in finished.rows(tables.submissions)}
    workers = {row.id: row.worker for row in finished.rows(tables.raters)}
    for row in finished.rows(tables.payments):
        done = work[row.submission_id]
        payee = (workers[done.rater_id], done.external_id)
        again = Payment(row.token, row.kind, row.amount, *payee, row.reason, unsure_since=1.0)
        assert finished.platform.pay(again) == row.state
    assert [dict(listing.paid) for listing in finished.platform.books()] == before


def test_posting_again_offers_nothing_more(launch):
    driver = launch(people=False)
    if driver.platform.on_demand:
        driver.rater().start()
    driver.run_until(lambda: all_tasks(driver) and all(t.external_id for t in all_tasks(driver)))
    task = all_tasks(driver)[0]
    again = driver.platform.post(replace(task, external_id=None, unsure_since=1.0))
    assert (again.external_id, list(again.pairs)) == (task.external_id, task.pairs)
    assert len(driver.platform.books()) == len(all_tasks(driver))
    assert not driver.platform.collect(task).finished
    assert task.number in [listing.task.number for listing in driver.platform.unfinished()]


@pytest.mark.parametrize("halt", [control.pause, control.stop])
def test_a_halt_withdraws_every_offer_and_frees_its_money(launch, halt):
    driver = launch(people=False)
    if not driver.platform.on_demand:
        driver.run_until(lambda: any(listing.on_offer for listing in driver.platform.books()))
    halt(driver.campaign)
    driver.run_until(lambda: driver.campaign.peek().reserved == 0)
    driver.nudge()
    for task in all_tasks(driver):
        driver.platform.close(task)
    assert not any(listing.on_offer for listing in driver.platform.books())
    assert driver.campaign.peek().places == 0
