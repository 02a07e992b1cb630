"""Commands and late work that arrive at an awkward moment of the loop."""

from unittest import mock

from pairgauge.campaign.ledger.tables import PaymentState, payments
from pairgauge.campaign.platform import RefusedError, Submission
from pairgauge.campaign.records import control, intake, payroll, questions, tasks
from pairgauge.campaign.setup.enrolment import enrol
from pairgauge.campaign.setup.spec import CampaignSpec
from pairgauge.campaign.views.status import current_summary
from pairgauge_tasks.platforms import platform_type
from tests.support.campaigns import Driver, write_campaign
from tests.support.page import hosted

NOBODY = {"replay": "ratings.csv", "raters": 0}


def start(**settings):
    return Driver(write_campaign(".", estimator="tri-exp", **settings))


def run_due_steps(driver, *kinds):
    while driver.step(*kinds):
        pass


def test_a_bonus_that_takes_the_last_of_the_budget_ends_the_campaign(tmp_path):
    with hosted(tmp_path, estimator="tri-exp", budget={"money": 0.60}) as driver:
        assert driver.rater().work()
        driver.settle()
        payroll.grant_bonus(
            driver.campaign, driver.context.platform.terms, "rater-0001", 10, "Thanks"
        )
        driver.settle()
        assert driver.campaign.peek().state == "finished"


def test_a_resume_while_the_campaign_is_being_wound_up_is_not_lost():
    driver = start()
    control.stop(driver.campaign)
    driver.platform.conclude = lambda: control.resume(driver.campaign)
    driver.step("plan")
    assert driver.campaign.peek().state == "running"


def test_money_that_comes_free_goes_to_unfunded_work_before_new_tasks():
    driver = start(crowd=NOBODY, budget={"money": 0.72})
    run_due_steps(driver, "plan", "post")
    campaign = driver.campaign
    with campaign.write() as connection:
        overfilled, expired = (task.id for task in tasks.in_flight(connection, campaign))
        work = [Submission(f"A{number}", f"W{number}", "") for number in range(2)]
        intake.store(connection, campaign, driver.context.platform.terms, {overfilled: work})
        assert campaign.count(connection, payments, payments.c.state == PaymentState.UNFUNDED) == 1
        tasks.end(connection, campaign, [overfilled, expired])
    driver.step("plan")
    assert current_summary(campaign)["left"] == "0.36"


def test_a_pause_frees_the_money_of_tasks_whose_posting_is_parked():
    driver = start()
    with mock.patch.object(driver.platform, "post", side_effect=RefusedError("No.")):
        run_due_steps(driver)
    assert driver.campaign.peek().reserved
    control.pause(driver.campaign)
    run_due_steps(driver)
    assert driver.campaign.peek().reserved == 0


def test_items_added_to_an_offline_campaign_are_asked_about():
    driver = start(mode="offline")
    driver.run_until(lambda: driver.campaign.peek().answers)
    path = write_campaign(".", n_items=13, estimator="tri-exp", mode="offline")
    enrol(driver.ledger, CampaignSpec.read(path, platform_type), driver.out)
    driver.step("plan")
    with driver.ledger.read() as connection:
        assert any(b == 12 for _, b in questions.queued(connection, driver.campaign))
