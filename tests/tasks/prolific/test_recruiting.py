import time
from functools import partial

import pytest
from sqlalchemy import text

from pairgauge.campaign.ledger import tables
from pairgauge.campaign.ledger.visits import visits
from pairgauge.campaign.records import control, tasks
from pairgauge.campaign.views.audit import audit
from pairgauge.campaign.views.status import current_summary
from pairgauge_tasks.hosting import host_page
from tests.support.campaigns import read_rows, write_campaign
from tests.support.command_line import Process, pairgauge
from tests.support.page import PageRater, is_thanks
from tests.support.prolific import Crowd, Faults, the_study, to_the_end
from tests.support.services import wait_until


def covered(driver, fake):
    """Whether the ledger has a reserved place for everybody who could get one or is at work."""
    with driver.ledger.read() as connection:
        reserved = sum(task.unfilled for task in tasks.in_flight(connection, driver.campaign))
    at_work = sum(session.status == "ACTIVE" for session in fake.market.sessions.values())
    return fake.market.fillable + at_work <= reserved


def stalled(driver, words):
    return lambda: words in " ".join(current_summary(driver.campaign)["attention"])


def test_one_study_grows_round_by_round(launch, fake):
    filters = {"fluent-languages": ["19"], "approval_rate": {"lower": 95, "upper": 100}}
    driver = launch({"filters": filters}, budget={"money": 2.20})
    study = the_study(fake)
    assert (study["total_available_places"], study["reward"]) == (2, 30)
    assert study["filters"] == [
        {"filter_id": "fluent-languages", "selected_values": ["19"]},
        {"filter_id": "approval_rate", "selected_range": {"lower": 95, "upper": 100}},
    ]
    to_the_end(driver, Crowd(fake))
    assert (the_study(fake)["total_available_places"], study["status"]) == (5, "COMPLETED")
    assert (driver.campaign.peek().answers, driver.campaign.peek().spent) == (50, 215)
    assert not audit(driver.context).findings


@pytest.mark.parametrize("seed", range(3))
def test_faults_lose_no_answer_and_no_money(launch, fake, seed):
    options = {"grace_minutes": 0.003, "bonus_wait_minutes": 0.05}
    pay = {"per_task": 0.30, "pairs_per_task": 10, "bonus": 0.30}
    driver = launch(options, pay=pay, budget={"money": 5.20}, raters_per_pair=1 + seed % 2)
    fake.faults = Faults(0.04, 0.04, 0.04, 0.05, 0.05, 0.15, 0.15, 0.25, 0.1)
    crowd = Crowd(fake, seed)
    to_the_end(driver, crowd)
    assert crowd.thanked


@pytest.mark.parametrize("call", ["POST studies/$", "transition/$", "PATCH"])
def test_a_lost_reply_buys_no_second_study_or_place(launch, fake, call):
    driver = launch(budget={"answers": 30}, recruiting=False)
    fake.script.append((call, "lost_reply"))
    to_the_end(driver, Crowd(fake))
    assert not fake.script
    assert the_study(fake)["total_available_places"] == 3


def test_the_ids_in_the_address_are_checked(launch, fake):
    driver = launch()
    session = fake.take_place()
    for forged in (session.id, session.participant, session.study["id"]):
        assert PageRater(session.url.replace(forged, "0" * 24)).start().status_code == 403
    assert PageRater(session.url.replace(session.id, "../studies")).start().status_code == 403
    assert PageRater(session.url.replace(driver.platform.link, "0" * 24)).open().status_code == 404
    assert PageRater(session.url).work()
    assert not PageRater(session.url.replace(session.participant, "0" * 24)).work()


def test_a_preview_shows_the_welcome_page_and_takes_no_place(launch, fake):
    driver, session = launch(), fake.take_place()
    researcher = PageRater(session.url.replace(session.id, "0preview"))
    assert researcher.open().status_code == 200
    assert "preview" in researcher.start().text
    assert not driver.rows(visits)


def test_the_code_appears_only_with_stored_answers(launch, fake):
    launch()
    code = the_study(fake)["completion_codes"][0]["code"]
    rater = PageRater(fake.take_place().url)
    assert code not in rater.open().text + rater.start().text + rater.submit({}).text
    assert f"cc={code}" in rater.submit().text
    assert code in rater.open().text


def test_every_page_names_the_participant(launch, fake):
    launch()
    rater = PageRater(fake.take_place("ada123").url)
    assert all("ada123" in page().text for page in (rater.open, rater.start, rater.submit))


def test_a_returned_place_passes_to_the_next_person(launch, fake):
    driver = launch(budget={"answers": 10})
    first = fake.take_place()
    leaver = PageRater(first.url)
    leaver.start()
    fake.leave(first, "RETURNED")
    crowd = Crowd(fake)
    second = crowd.send_one()  # Before the campaign has seen the return.
    assert leaver.submit().status_code == 410
    to_the_end(driver, crowd)
    assert (first.paid, second.paid) == (0, 30)


def test_a_place_that_reopens_behind_a_late_finisher_gets_its_own_reservation(launch, fake):
    driver = launch(budget={"answers": 30})
    session = fake.take_place()
    late = PageRater(session.url)
    late.start()
    session.started -= 14.5 * 60
    driver.run_until(lambda: driver.campaign.peek().places == 3)
    assert fake.market.fillable == 1  # Reserved before the time is up, and not offered twice.
    fake.leave(session, "TIMED-OUT")
    assert fake.market.fillable == 2
    assert is_thanks(late.submit())
    driver.run_until(lambda: session.paid == 30)
    assert covered(driver, fake)


def test_a_smaller_study_takes_over_when_the_budget_cannot_cover_the_places(launch, fake):
    driver, crowd = launch(), Crowd(fake)
    fake.faults = Faults(late=1)
    crowd.send_one()
    fake.faults = Faults()
    driver.run_until(lambda: len(fake.market.studies) == 2 and fake.market.fillable)
    assert fake.market.fillable == 1
    to_the_end(driver, crowd)
    assert [study["status"] for study in fake.market.studies.values()] == ["COMPLETED"] * 2
    assert driver.campaign.peek().answers == 20


def test_a_study_that_takes_over_is_closed_to_people_who_have_done_their_share(launch, fake):
    driver, crowd = launch(budget={"answers": 60}, raters={"max_tasks": 2}), Crowd(fake)
    for name in ("keen", "keen", "steady"):
        driver.run_until(partial(crowd.send_one, name))
    driver.run_until(lambda: fake.market.fillable)
    fake.market.transition(the_study(fake), "STOP")
    driver.run_until(lambda: driver.campaign.peek().state == "paused")
    control.resume(driver.campaign)
    driver.run_until(lambda: fake.market.fillable)
    assert not fake.take_place("keen")
    assert crowd.send_one("steady").id in crowd.thanked
    driver.run_until(lambda: {"keen", "steady"} in fake.market.groups.values())
    to_the_end(driver, crowd)


def test_a_larger_share_reaches_the_published_study(launch, fake):
    driver, crowd = launch(raters={"max_tasks": 1}), Crowd(fake)
    assert crowd.send_one("keen")
    assert not crowd.send_one("keen")
    driver.path.write_text(driver.path.read_text().replace('tasks": 1', 'tasks": 2'))
    pairgauge("update", driver.path, "--out", driver.out, "--yes")
    driver.run_until(partial(crowd.send_one, "keen"))
    assert len(crowd.thanked) == 2


def test_a_pause_frees_the_money_and_a_resume_reserves_it_again(launch, fake):
    driver, crowd = launch(budget={"answers": 30}, tasks_per_round=3), Crowd(fake)
    session = fake.take_place()
    control.pause(driver.campaign)

    def until(condition):
        driver.run_until(lambda: condition() or not covered(driver, fake))
        assert covered(driver, fake)

    until(lambda: driver.campaign.peek().reserved == 43)
    assert the_study(fake)["status"] == "PAUSED"
    rater = PageRater(session.url)
    assert rater.work()  # They had their place, though they had not opened the page.
    crowd.thanked[session.id] = rater.answers()
    fake.complete(session)
    until(lambda: session.paid)
    control.resume(driver.campaign)
    until(lambda: fake.market.fillable == 2)
    to_the_end(driver, crowd)
    assert the_study(fake)["total_available_places"] == 3


def test_a_stop_waits_for_people_at_work_and_leaves_nothing_open(launch, fake):
    driver, session = launch(), fake.take_place()
    rater = PageRater(session.url)
    rater.start()
    assert covered(driver, fake)
    control.stop(driver.campaign)
    assert [finding.kind for finding in audit(driver.context).findings] == ["still open"]
    driver.run_until(lambda: driver.campaign.peek().reserved == 43)
    assert is_thanks(rater.submit())
    fake.complete(session)
    driver.finish()
    assert (session.paid, the_study(fake)["status"]) == (30, "COMPLETED")
    assert fake.market.available == fake.market.funds - fake.market.spent


@pytest.mark.parametrize("action", ["PAUSE", "STOP"])
def test_a_halt_on_prolific_itself_pauses_the_campaign(launch, fake, action):
    driver = launch()
    fake.market.transition(the_study(fake), action)
    driver.run_until(lambda: driver.campaign.peek().reserved == 0)
    assert (driver.campaign.peek().state, fake.market.fillable) == ("paused", 0)
    assert "on Prolific" in current_summary(driver.campaign)["attention"][0]
    control.resume(driver.campaign)
    to_the_end(driver, Crowd(fake))


@pytest.mark.parametrize("action", ["PAUSE", "STOP"])
def test_a_resume_overrides_a_halt_on_prolific_during_the_pause(launch, fake, action):
    driver = launch()
    control.pause(driver.campaign)
    if action == "STOP":
        driver.run_until(lambda: driver.campaign.peek().reserved == 0)
    fake.market.transition(the_study(fake), action)
    driver.run_until(lambda: driver.campaign.peek().reserved == 0)
    control.resume(driver.campaign)
    driver.run_until(lambda: fake.market.fillable or driver.campaign.peek().state != "running")
    assert driver.campaign.peek().state == "running"


def test_a_stopped_study_with_work_to_review_never_recruits_again(launch, fake):
    driver, crowd = launch(budget={"answers": 40}), Crowd(fake)
    session, study = crowd.send_one(), the_study(fake)
    assert fake.market.transition(study, "STOP")["status"] == "AWAITING REVIEW"
    fake.calls.clear()
    driver.run_until(lambda: driver.step("collect") and driver.campaign.peek().state == "paused")
    driver.run_until(lambda: session.paid)
    control.resume(driver.campaign)
    to_the_end(driver, crowd)
    assert [call for call in fake.calls if study["id"] in call and "GET" not in call] == []


@pytest.mark.parametrize("status", ["RETURNED", "REJECTED"])
def test_the_pause_that_prolific_makes_by_itself_is_told_from_the_owners(launch, fake, status):
    driver, crowd = launch(budget={"answers": 30}), Crowd(fake)
    first, study = crowd.send_one(), the_study(fake)
    crowd.send_one()
    fake.leave(first, status)
    assert study["status"] == "PAUSED"
    driver.run_until(lambda: fake.market.fillable or driver.campaign.peek().state != "running")
    assert (driver.campaign.peek().state, fake.market.fillable) == ("running", 1)
    fake.market.transition(study, "PAUSE")
    driver.run_until(lambda: fake.market.fillable or driver.campaign.peek().state != "running")
    assert driver.campaign.peek().state == "paused"


def test_closing_the_page_waits_for_publishing_and_then_pauses(launch, fake):
    driver = launch(recruiting=False)
    fake.market.publishing_reads = 10**6
    driver.run_until(lambda: fake.market.studies and the_study(fake)["status"] == "PUBLISHING")
    fake.market.publishing_reads = 2
    fake.script.append(("transition", "server_error"))
    driver.page.close()
    assert the_study(fake)["status"] == "PAUSED"


def test_closing_the_page_warns_if_the_study_cannot_be_paused(launch, fake, monkeypatch, capsys):
    monkeypatch.setattr("pairgauge_tasks.prolific.closing.SECONDS_TO_PAUSE", 0)
    driver = launch()
    fake.outage = "server_error"
    driver.page.close()
    assert f"Study {the_study(fake)['id']} may still be recruiting" in capsys.readouterr().err


def test_nobody_is_recruited_while_the_page_is_down(launch, fake):
    driver = launch()
    driver.page.close()
    assert not fake.market.fillable
    driver.run_until(stalled(driver, "not being served"))
    driver.page = host_page(driver.campaign)
    driver.run_until(lambda: fake.market.fillable == 2)


def test_recruiting_pauses_when_the_ledger_cannot_be_written(launch, fake, monkeypatch):
    monkeypatch.setattr("pairgauge_tasks.hosting.BEAT_SECONDS", 0.02)
    fail = "CREATE TRIGGER x BEFORE UPDATE ON prolific_state BEGIN SELECT RAISE(FAIL, 'full'); END"
    with launch().ledger.write() as connection:
        connection.execute(text(fail))
    wait_until(lambda: the_study(fake)["status"] == "PAUSED")


@pytest.mark.parametrize(("command", "status"), [(["run", "--yes"], 1), (["serve"], 0)])
def test_sigterm_pauses_the_study(launch, fake, tmp_path, command, status):
    driver = launch()
    driver.page.close()
    with Process(*command, driver.path, "--out", driver.out, log=tmp_path / "log") as process:
        wait_until(lambda: "The rating page" in process.output)
        if command == ["serve"]:
            driver.run_until(lambda: fake.market.fillable)
        wait_until(lambda: fake.market.fillable)
        process.popen.terminate()
        assert process.popen.wait() == status
    assert the_study(fake)["status"] == "PAUSED"
    assert ("Interrupted" in process.output) == bool(status)


def test_a_lack_of_funds_is_reported_and_waited_out(launch, fake):
    fake.market.funds = 90
    driver, crowd = launch(budget={"answers": 40}), Crowd(fake)
    crowd.send_one(), crowd.send_one()
    driver.run_until(stalled(driver, "Add funds"))
    driver.run_until(lambda: driver.campaign.peek().spent == 86)
    fake.market.funds = 1000
    to_the_end(driver, crowd)


def test_stored_answers_come_in_while_prolific_is_down(launch, fake):
    driver = launch()
    Crowd(fake).send_one()
    fake.outage = "server_error"
    time.sleep(0.05)
    driver.run_until(lambda: driver.campaign.peek().answers == 10)


def test_one_person_never_fills_two_places_of_a_task(launch, fake):
    driver, crowd = launch(raters_per_pair=2, budget={"answers": 40}), Crowd(fake)
    crowd.send_one("keen"), crowd.send_one("keen")
    to_the_end(driver, crowd)
    rows = driver.rows(tables.submissions)
    assert len({(row.task_id, row.rater_id) for row in rows}) == len(rows) == 4


@pytest.mark.parametrize("listed", [0, 20, 100, 101, 200])
def test_every_page_of_submissions_is_read(launch, fake, listed):
    driver = launch()
    for _ in range(listed):
        fake.leave(last := fake.take_place(), "RETURNED")
    if listed:
        last.status = "AWAITING REVIEW"
    found = [work for each in driver.platform.books() for work in each.progress.submissions]
    assert [work.external_id for work in found] == ([last.id] if listed else [])


def test_a_bar_goes_through_a_participant_group(launch, fake):
    driver = launch(raters={"select": True})
    driver.platform.set_barred("careless", True)
    assert not fake.take_place("careless")
    driver.platform.set_barred("careless", False)
    assert fake.take_place("careless")


def test_no_group_is_made_without_selection(launch, fake):
    launch()
    assert not fake.market.groups


def test_the_run_command_recruits_pays_and_ends(fake, tmp_path):
    path = write_campaign(tmp_path, platform=fake.platform(), budget={"answers": 20})
    crowd = Crowd(fake)
    with Process("run", path, "--yes", "--out", "out", log="log") as run:
        wait_until(lambda: crowd.send_one() is None and run.popen.poll() is not None, seconds=200)
    assert run.popen.returncode == 0, run.output
    assert [session.paid for session in fake.market.sessions.values()] == [30, 30]
    assert len(read_rows("out/answers.csv")) == 20


def test_a_full_study_whose_list_lags_is_not_taken_for_one_that_its_owner_stopped(fake, launch):
    driver = launch(budget={"answers": 40})
    fake.faults.list_delay = 3
    crowd = Crowd(fake)
    for _ in range(2):
        crowd.send_one()
    driver.run_until(lambda: driver.campaign.peek().spent == 86)
    driver.run_until(lambda: fake.market.fillable or driver.campaign.peek().state != "running")
    assert driver.campaign.peek().state == "running"
