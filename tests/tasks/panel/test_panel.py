import json
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from pairgauge.campaign.ledger import tables
from pairgauge.campaign.ledger.visits import visits
from pairgauge.campaign.quality.selection import Review, enforce
from pairgauge.campaign.records import control, questions
from pairgauge.campaign.setup.enrolment import enrol
from pairgauge.campaign.setup.spec import CampaignSpec
from pairgauge.campaign.views.audit import audit
from pairgauge.errors import InputError
from pairgauge_tasks.hosting import host_page
from pairgauge_tasks.platforms import platform_type
from tests.support.campaigns import read_rows, write_campaign
from tests.support.page import PageRater, hosted, is_thanks, join_url, shown_pairs

BRIEF = {"per_task": 0.30, "pairs_per_task": 10, "minutes_allowed": 0.002}


def panel(**options):
    return {"kind": "panel", **options}


def amend(driver, **settings):
    driver.path.write_text(json.dumps(json.loads(driver.path.read_text()) | settings))
    enrol(driver.ledger, CampaignSpec.read(driver.path, platform_type), driver.out)
    driver.platform.prepare()


def invited(driver):
    rows = read_rows(driver.out / "invitations.csv")
    return {row["worker"]: PageRater(row["link"]) for row in rows}


def unordered(pairs):
    return {tuple(sorted(pair)) for pair in pairs}


def test_a_paid_panel_runs_to_its_budget_and_says_who_is_owed(tmp_path):
    with hosted(tmp_path, budget={"money": 1.00}) as driver:
        zoe, anonymous = driver.rater("Zoë 😀 =cmd()"), driver.rater()
        assert all(rater.work() for rater in (zoe, zoe, anonymous))
        code_shown = anonymous.submit().text
        assert driver.rater().start().status_code == 409
        driver.finish()
        assert driver.rater().open().status_code == 410
        assert not audit(driver.context).findings
    payments = read_rows(driver.out / "payments.csv")
    assert [(row["amount"], row["state"]) for row in payments] == [("0.30", "owed")] * 3
    assert payments[0]["worker"] == payments[1]["worker"]
    assert payments[0]["worker"].endswith(" Zoë 😀 =cmd()")
    assert payments[2]["worker"] in code_shown
    answers = read_rows(driver.out / "answers.csv")
    assert {row["worker"] for row in answers} == {"rater-0001", "rater-0002"}
    assert len(answers) == 30


def test_an_unpaid_panel_asks_no_name_and_owes_nothing(tmp_path):
    with hosted(tmp_path, pay={"pairs_per_task": 10}, budget={"answers": 10}) as driver:
        rater = driver.rater()
        assert 'name="name"' not in rater.open().text
        assert rater.work()
        driver.finish()
    assert {row["state"] for row in read_rows(driver.out / "payments.csv")} == {"paid"}


def test_only_start_reserves_money_and_only_once(tmp_path):
    with hosted(tmp_path) as driver:
        rater = driver.rater()
        assert rater.open().status_code == httpx.head(rater.url).status_code == 200
        assert driver.campaign.peek().reserved == 0
        with ThreadPoolExecutor(4) as pool:
            pages = set(pool.map(lambda _: rater.start().url, range(4)))
        assert pages == {rater.task_url}
        assert driver.campaign.peek().reserved == 30


def test_consent_is_needed_to_start(tmp_path):
    question = {
        "prompt": "?",
        "scale": {"min": 0, "max": 10, "high": "different"},
        "consent": "We **keep** it.",
    }
    with hosted(tmp_path, question=question) as driver:
        refused = httpx.post(join_url(driver.campaign))
        assert refused.status_code == 422
        assert "<strong>keep</strong>" in refused.text
        assert not driver.rows(visits)


def test_an_arrival_gets_the_front_of_the_queue(tmp_path):
    with hosted(tmp_path) as driver:
        driver.settle()
        with driver.ledger.read() as connection:
            front = list(dict.fromkeys(questions.queued(connection, driver.campaign)))[:10]
        rater = driver.rater()
        rater.start()
        assert unordered(rater.pairs) == set(front)


def test_nobody_waits_for_a_fit_or_gets_a_pair_twice(tmp_path):
    with hosted(tmp_path) as driver:
        rater, seen = driver.rater(), []
        while rater.work():
            seen += rater.pairs
        assert len(seen) == len(unordered(seen)) == 60  # Of 66, which leaves no full page.
        assert "all done" in rater.open().text


def test_checks_are_on_a_page_that_was_topped_up(tmp_path):
    screening = {"identical_per_task": 1, "repeats_per_task": 1}
    with hosted(tmp_path, raters={"screening": screening}) as driver:
        rater = driver.rater()
        assert rater.work()
        assert len(rater.pairs) == 10
        assert sorted(rater.pairs[0]) == sorted(rater.pairs[-1])
        assert sum(a == b for a, b in rater.pairs) == 1


def test_the_cap_can_change_while_the_page_is_served(tmp_path):
    with hosted(tmp_path, raters={"max_tasks": 1}) as driver:
        rater = driver.rater()
        assert rater.work()
        assert rater.start().status_code == 403
        amend(driver, raters={"max_tasks": 2})
        assert rater.work()
        assert "Rate more" not in rater.submit().text


def test_the_next_person_at_a_shared_computer_is_paid_under_their_own_name(tmp_path):
    with hosted(tmp_path, raters={"max_tasks": 1}) as driver:
        browser = driver.rater("Ada")
        browser.work()
        for form in ({"someone_else": "yes"}, {}):
            wrong_link = httpx.post(browser.url[:-4] + "zzzz", data=form)
            assert (wrong_link.status_code, len(wrong_link.cookies)) == (404, 0)
        assert "Ada" in browser.open().text
        assert "Ada" not in browser.http.post(browser.url, data={"someone_else": "yes"}).text
        browser.name = "Ben"
        assert browser.work()
        assert [visit.worker.split()[1] for visit in driver.rows(visits)] == ["Ada", "Ben"]


def test_a_task_left_open_on_a_shared_computer_is_not_handed_to_the_next_person(tmp_path):
    with hosted(tmp_path) as driver:
        browser = driver.rater("Alice")
        browser.start()
        # The link, and the newcomers' first page that Back brings up.
        stale = browser.http.post(browser.url, data={"name": "Bob", "rater": "new"})
        for page in (browser.open(), stale):
            assert "Continue as <b><bdi>Alice</bdi>" in page.text
            assert not shown_pairs(page.text)
        fresh = browser.http.post(browser.task_url, data={"someone_else": "yes"})
        assert ('name="name"' in fresh.text, "Alice" in fresh.text) == (True, False)
        alice = driver.rows(visits)[0].person
        more = browser.http.post(browser.url, data={"consent": "yes", "rater": alice})
        assert more.text == fresh.text  # Her "Rate more pairs" gives no consent for him.
        browser.name = "Bob"
        assert browser.work()
        done = [(visit.worker.split()[1], visit.state) for visit in driver.rows(visits)]
        assert done == [("Alice", "open"), ("Bob", "submitted")]


def test_the_pay_code_is_shown_before_the_work_and_after_a_halt(tmp_path):
    with hosted(tmp_path) as driver:
        rater = driver.rater("Ada")
        pages = [rater.start()]
        control.pause(driver.campaign)
        pages += [rater.open(), rater.submit(), paused := rater.open()]
        control.stop(driver.campaign)
        pages += [rater.task(), ended := rater.open()]
        assert all(driver.rows(visits)[0].person in page.text for page in pages)
        assert "is paused" in paused.text
        assert all(words in ended.text for words in ("has ended", "1 task saved"))


def test_online_mode_keeps_one_task_in_flight(tmp_path):
    with hosted(tmp_path, mode="online") as driver:
        first, second = driver.rater(), driver.rater()
        first.start()
        assert second.start().status_code == 409
        first.submit()
        driver.settle()
        assert second.work()


def test_a_limit_on_raters_admits_no_more_people(tmp_path):
    with hosted(tmp_path, budget={"raters": 2, "money": 9}, raters={"max_tasks": 2}) as driver:
        first, second = driver.rater(), driver.rater()
        assert all([first.work(), second.work()])
        assert not driver.rater().work()
        assert not driver.platform.exhausted()
        assert all([first.work(), second.work()])
        driver.finish()
        assert driver.campaign.peek().stopped_because == "exhausted"


def test_answers_count_for_as_long_as_the_reservation_stands(tmp_path):
    with hosted(tmp_path, pay=BRIEF, budget={"money": 0.60}) as driver:
        slow, gone = driver.rater(), driver.rater()
        slow.start(), gone.start()
        time.sleep(0.25)
        assert is_thanks(slow.submit())
        driver.run_until(lambda: driver.campaign.peek().reserved == 0)
        assert driver.campaign.peek().spent == 30
        assert driver.rater().work()


def test_the_grace_period_keeps_the_money_back(tmp_path):
    with hosted(tmp_path, pay=BRIEF, platform=panel(grace_minutes=5)) as driver:
        rater = driver.rater()
        rater.start()
        time.sleep(0.25)
        driver.step("collect")
        assert driver.campaign.peek().reserved == 30
        assert is_thanks(rater.submit())


def test_repeated_no_shows_get_no_more_tasks(tmp_path):
    with hosted(tmp_path, pay=BRIEF) as driver:
        rater = driver.rater()
        for _ in range(3):
            assert rater.start().status_code == 200
            driver.run_until(lambda: driver.campaign.peek().reserved == 0)
        assert rater.start().status_code == 403


def test_a_restart_keeps_the_link_and_gives_time_to_reconnect(tmp_path):
    with hosted(tmp_path) as driver:
        rater = driver.rater()
        rater.start()
        driver.page.close()
        with driver.campaign.write() as connection:
            connection.execute(visits.update().values(expires_at=time.time() - 3600))
        driver.platform.prepare()
        driver.page = host_page(driver.campaign)
        driver.step("collect")
        assert join_url(driver.campaign) == rater.url
        assert is_thanks(rater.submit())


@pytest.mark.parametrize(("halt", "status"), [(control.pause, 409), (control.stop, 410)])
def test_people_in_mid_task_finish_and_are_paid_after_a_halt(tmp_path, halt, status):
    with hosted(tmp_path) as driver:
        rater = driver.rater()
        rater.start()
        halt(driver.campaign)
        driver.settle()
        assert driver.rater().start().status_code == status
        assert is_thanks(rater.submit())
        driver.run_until(lambda: driver.campaign.peek().spent == 30)


def test_invitations_are_personal_and_more_can_be_added(tmp_path):
    settings = {"platform": panel(invitations=["Ada", "Ben"]), "raters": {"max_tasks": 1}}
    with hosted(tmp_path, **settings) as driver:
        before = invited(driver)
        assert join_url(driver.campaign) is None
        assert PageRater(driver.platform.join_url(driver.platform.link)).open().status_code == 404
        assert (driver.out / "invitations.csv").stat().st_mode & 0o077 == 0
        assert before["Ada"].work()
        assert not invited(driver)["Ada"].work()  # Another browser is still Ada.
        amend(driver, platform=panel(invitations=["Ada", "Cy"]))
        after = invited(driver)
        assert after["Ada"].url == before["Ada"].url
        assert before["Ben"].open().status_code == 404
        assert after["Cy"].work()
        driver.finish()
        assert driver.campaign.peek().stopped_because == "exhausted"
    assert [row["worker"] for row in read_rows(driver.out / "payments.csv")] == ["Ada", "Cy"]


@pytest.mark.parametrize("platform", [panel(invitations=[]), panel()])
def test_an_invited_study_cannot_become_an_open_link(tmp_path, platform):
    with hosted(tmp_path, platform=panel(invitations=["Ada"])) as driver:
        with pytest.raises(InputError, match="into an open link"):
            amend(driver, platform=platform)
        assert join_url(driver.campaign) is None
        assert invited(driver)["Ada"].start().status_code == 200


def test_every_page_of_an_invitation_names_its_owner(tmp_path):
    with hosted(tmp_path, platform=panel(invitations=["Ada"]), raters={"max_tasks": 1}) as driver:
        ada = invited(driver)["Ada"]
        for page in (ada.open(), ada.start(), ada.submit({}), ada.submit(), ada.open()):
            assert "<bdi>Ada</bdi>" in page.text
            assert "I am someone else" in page.text
        for url in (ada.url, ada.task_url):
            page = ada.http.post(url, data={"someone_else": "yes"})
            assert "belongs to somebody else" in page.text
            assert driver.platform.link not in f"{page.url}{page.text}"


def test_a_number_invites_guests_and_a_repeated_name_is_refused(tmp_path):
    def read(invitations):
        path = write_campaign(tmp_path, platform=panel(invitations=invitations))
        return CampaignSpec.read(path, platform_type).config.platform.invitations

    assert read(2) == ["guest-001", "guest-002"]
    with pytest.raises(InputError, match="'Ada' is invited twice"):
        read(["Ada", "Ada "])
    with pytest.raises(InputError, match="list of names"):
        read("people.csv")


def test_a_bar_withholds_tasks_and_can_be_lifted(tmp_path):
    with hosted(tmp_path, raters={"select": True}) as driver:
        rater = driver.rater("Ada")
        rater.work()
        worker = driver.rows(visits)[0].worker

        def set_barred(barred):
            with driver.campaign.write() as connection:
                enforce(connection, driver.campaign, Review({worker: barred}, not barred, []))

        set_barred(True)
        assert not rater.work()
        set_barred(False)
        assert rater.work()


def test_a_classroom_behind_one_address_starts_together(tmp_path):
    with hosted(tmp_path, budget={"answers": 500}) as driver, ThreadPoolExecutor(10) as pool:
        pupils = [driver.rater() for _ in range(35)]
        assert {r.status_code for r in pool.map(PageRater.start, pupils)} == {200}
        assert all(map(is_thanks, pool.map(PageRater.submit, pupils)))
        driver.run_until(lambda: driver.campaign.peek().answers == 350)


@pytest.mark.parametrize(("proxies", "elsewhere"), [([], 429), (["127.0.0.1"], 200)])
def test_one_address_cannot_hold_the_whole_budget(tmp_path, proxies, elsewhere):
    def start_from(address):
        return driver.rater(headers={"X-Forwarded-For": address}).start().status_code

    with hosted(tmp_path, platform=panel(proxies=proxies)) as driver:
        assert [start_from(f"2001:db8::{n}") for n in range(10)] == [200] * 8 + [429] * 2
        assert start_from("192.0.2.7") == elsewhere


def test_newcomers_from_one_address_are_rate_limited(tmp_path):
    with hosted(tmp_path, platform=panel(arrivals_per_address=2)) as driver:
        first = driver.rater()
        assert all([first.work(), driver.rater().work()])
        assert driver.rater().start().status_code == 429
        assert first.work()


def test_a_rush_never_overspends_on_postgresql(tmp_path, postgres, monkeypatch):
    monkeypatch.setenv("PAIRGAUGE_DATABASE_URL", postgres.new_database())
    settings = {"platform": panel(invitations=12), "budget": {"money": 1.50}}
    with hosted(tmp_path, **settings) as driver, ThreadPoolExecutor(12) as pool:
        assert sum(pool.map(PageRater.work, invited(driver).values())) == 5
        driver.finish()
        assert len(driver.rows(tables.answers)) == 50
        assert driver.campaign.peek().spent == 150


def test_the_port_that_a_campaign_keeps_is_not_one_for_outgoing_connections(tmp_path):
    with hosted(tmp_path) as driver:
        assert 20_000 <= httpx.URL(join_url(driver.campaign)).port < 30_000
