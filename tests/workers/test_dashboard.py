import re
import shutil
import socket
from unittest import mock

import httpx
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect
from prometheus_client.parser import text_string_to_metric_families

from pairgauge.campaign.ledger.database import Ledger
from pairgauge.campaign.platform import PlatformError, RefusedError
from pairgauge.campaign.records import control, queue
from pairgauge.campaign.views.status import current_summary
from pairgauge_tasks.mturk.platform import MTurk
from pairgauge_tasks.serving import Server
from pairgauge_workers import step_loop
from pairgauge_workers.dashboard.app import dashboard
from pairgauge_workers.facts import facts
from tests.support import prolific
from tests.support.campaigns import Driver, read_rows, write_campaign
from tests.support.command_line import Process, pairgauge
from tests.support.page import PageRater, hosted
from tests.support.results import report_text
from tests.support.sandbox import read_books
from tests.support.services import free_port, wait_until

TOKEN = "a+token/for&the=tests"
BEARER = {"Authorization": f"Bearer {TOKEN}"}


@pytest.fixture
def browser(browser):
    """A page that stayed open would go on refreshing."""
    yield browser
    for context in browser.contexts:
        context.close()


@pytest.fixture
def driver():
    settings = {"budget": {"money": 20}, "target": {"variance": 0.001}, "tasks_per_round": 2}
    driver = Driver(write_campaign(".", name="two words", estimator="tri-exp", **settings))
    driver.run_until(lambda: current_summary(driver.campaign)["round"] == 2)
    return driver


@pytest.fixture
def url(driver):
    with Server(dashboard(driver.ledger, TOKEN)) as server:
        yield server.url


def key_in(page):
    return {"key": re.search(r"\?key=(\w+)", page)[1]}


def test_nothing_but_the_health_check_answers_without_the_token(driver, url):
    assert httpx.get(f"{url}/healthz").text == "ok"
    for path in (
        "/",
        "/campaigns/two words",
        "/campaigns/two words/raters",
        "/campaigns/two words/files/answers.csv",
        "/metrics",
        "/?token=wrong",
        "/?token=é",
    ):
        assert httpx.get(url + path).status_code == 401
    with httpx.Client() as signed_in:
        key = key_in(signed_in.get(f"{url}/?token={TOKEN}").text)
        assert signed_in.get(f"{url}/campaigns/nothing", params=key).status_code == 404
        assert httpx.get(url, params=key).status_code == 401
        assert httpx.post(f"{url}/campaigns/two words/stop", params=key).status_code == 401
        # A server on another port gets the cookie, but not the key.
        assert signed_in.get(url).status_code == 401
        for action in ("stop", "export", "retry", "raters/exclude?rater=rater-0001"):
            assert signed_in.post(f"{url}/campaigns/two words/{action}").status_code == 401
    assert driver.campaign.peek().state == "running"


def test_files_that_name_people_need_the_token_and_not_just_the_cookie(driver, url):
    files = f"{url}/campaigns/two words/files"
    httpx.post(f"{url}/campaigns/two words/export", headers=BEARER, timeout=120)
    private = {file.name for file in driver.out.glob("*.csv") if not file.stat().st_mode & 0o077}
    assert "payments.csv" in private
    with httpx.Client() as signed_in:
        page = signed_in.get(f"{url}/campaigns/two words?token={TOKEN}").text
        assert signed_in.get(f"{files}/answers.csv", params=key_in(page)).status_code == 200
        for name in (*private, "participants/consents.csv"):
            assert signed_in.get(f"{files}/{name}", params=key_in(page)).status_code == 403
            assert f"files/{name}" not in page
    assert httpx.get(f"{files}/payments.csv", headers=BEARER).status_code == 200


def test_the_metrics_agree_with_the_ledger(url):
    families = text_string_to_metric_families(httpx.get(f"{url}/metrics", headers=BEARER).text)
    values = {(s.name, s.labels.get("state")): s.value for f in families for s in f.samples}
    assert values["pairgauge_answers", None] == 40
    assert values["pairgauge_money", "spent"] == 1.44
    assert values["pairgauge_tasks", "done"] == 4


def test_a_person_watches_pauses_resumes_and_stops_in_a_browser(browser, driver, url):
    page = browser.new_page()
    page.goto(f"{url}/?token={TOKEN}")
    page.get_by_role("link", name="two words").click()
    for _, value in facts(current_summary(driver.campaign)):
        expect(page.locator("main")).to_contain_text(value.partition(" (the oldest")[0])
    expect(page.locator("main svg")).to_contain_text("Target")

    with driver.ledger.read() as connection:
        lease = queue.Lease.claim(driver.campaign, queue.due(connection)[0])
    with lease.write() as connection:
        lease.settle(connection, dict.fromkeys(lease.subjects, RefusedError("<b>No.</b>")))
    expect(page.locator(".attention small")).to_contain_text("<b>No.</b>", timeout=30_000)
    expect(page.locator(".attention code")).to_contain_text("pairgauge retry FILE --out /")
    page.get_by_role("button", name="Retry").click()
    expect(page.locator(".attention")).to_have_count(0)

    page.on("dialog", lambda dialog: dialog.accept())
    for button, state in (("Pause", "paused"), ("Resume", "running"), ("Stop", "finished")):
        page.get_by_role("button", name=button).click()
        expect(page.locator(".state")).to_contain_text(state, timeout=30_000)
        assert driver.campaign.peek().state == state
    expect(page.locator("section", has_text="Latest changes").locator("dd").first).to_have_text(
        "finished"
    )


def open_campaign_page(browser, url, name="two words"):
    page = browser.new_page()
    page.clock.install()
    page.goto(f"{url}/campaigns/{name}?token={TOKEN}")
    return page


def point_at(page, button):
    box = page.get_by_role("button", name=button).bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)


def test_a_click_outlasts_a_refresh_and_a_second_click_does_not_undo_it(browser, driver, url):
    page = open_campaign_page(browser, url)
    point_at(page, "Pause")
    page.mouse.down()
    with driver.campaign.write() as connection:
        driver.campaign.record_change(connection, "something new to show")
    with page.expect_event("requestfinished"):
        page.clock.run_for(2000)
    page.wait_for_timeout(200)
    page.mouse.up()
    expect(page.locator(".state")).to_have_text("paused")
    page.mouse.down()
    page.mouse.up()
    page.wait_for_timeout(200)
    assert driver.campaign.peek().state == "paused"


def refresh(page):
    with page.expect_event("requestfinished"):
        page.clock.run_for(2000)


def test_the_page_keeps_a_selection_and_says_when_it_is_not_current(browser, driver, url):
    page = open_campaign_page(browser, url)
    page.clock.pause_at(page.evaluate("Date.now() / 1000") + 1)
    page.locator("dd").first.select_text()
    with driver.campaign.write() as connection:
        driver.campaign.record_change(connection, "something new")
    refresh(page)
    expect(page.locator("main")).to_contain_text("something new")
    assert page.evaluate("getSelection().toString()").startswith("2 (hybrid")

    page.route("**/campaigns/*", lambda route: None)  # The server hangs.
    page.clock.run_for(8000)
    expect(page.get_by_role("status")).to_contain_text("The server does not answer")


def test_a_deleted_and_relaunched_campaign_shows_its_own_figures(driver):
    with Server(dashboard(Ledger(driver.ledger.url), TOKEN)) as server:
        address = f"{server.url}/campaigns/two words"
        assert "$1.44 spent" in httpx.get(address, headers=BEARER).text
        shutil.rmtree("out")
        assert "has been deleted" in httpx.get(address, headers=BEARER).text
        assert httpx.get(f"{server.url}/healthz").status_code == 503
        Driver("campaign.yaml")
        assert "$0.00 spent" in httpx.get(address, headers=BEARER).text


def test_a_prolific_campaign_on_postgresql_leads_to_its_report_files_and_raters(
    browser, postgres, monkeypatch
):
    monkeypatch.setenv("PAIRGAUGE_DATABASE_URL", postgres.new_database())
    monkeypatch.setenv("PROLIFIC_API_TOKEN", prolific.TOKEN)
    settings = {"n_items": 8, "budget": {"answers": 20}, "estimator": "tri-exp"}
    with (
        prolific.FakeProlific() as fake,
        hosted(".", platform=fake.platform(overrun=1), **settings) as driver,
        Server(dashboard(driver.ledger, TOKEN)) as server,
    ):
        crowd = prolific.Crowd(fake)
        driver.run_until(crowd.send_one)
        driver.run_until(lambda: driver.campaign.peek().answers)
        page = open_campaign_page(browser, server.url, "points")
        page.get_by_role("button", name="Write the report").click()
        expect(page.locator("#methods")).to_contain_text("by 1 rater recruited through Prolific")
        expect(page.locator(".badges")).to_contain_text("Not final")
        expect(page.locator("#verdict")).to_contain_text("90% interval")

        prolific.to_the_end(driver, crowd)
        page = open_campaign_page(browser, server.url, "points")
        expect(page.get_by_role("link", name="Open the report")).to_be_visible()
        page.get_by_text("The files").click()
        with page.expect_download() as saving:
            page.get_by_role("link", name="answers.csv").click()
        assert len(read_rows(saving.value.path())) == 20
        for name in ("pairgauge.log", "..%2Fcampaign.yaml"):
            assert page.request.get(page.url.replace("?", f"/files/{name}?")).status == 404

        page.get_by_role("link", name="Raters", exact=True).click()
        for action, undoing, excluded in (
            ("Exclude", "Restore", True),
            ("Restore", "Exclude", False),
        ):
            page.get_by_label(f"{action} rater-0001").click()
            expect(page.get_by_label(f"{undoing} rater-0001")).to_be_visible()
            wait_until(lambda: driver.campaign.peek().state == "finished")
            assert ("We excluded 10 ratings" in report_text("out")) == excluded


def test_every_page_fits_320_pixels_and_the_link_can_be_copied(browser):
    name = "a_long_name_" * 5
    with (
        hosted(".", name=name, estimator="tri-exp") as driver,
        Server(dashboard(driver.ledger, TOKEN)) as server,
    ):
        link = driver.campaign.peek().join_url
        driver.step("plan")
        assert PageRater(link).work()
        driver.run_until(lambda: driver.campaign.peek().answers)
        page = browser.new_page(
            viewport={"width": 320, "height": 700},
            permissions=["clipboard-read", "clipboard-write"],
        )
        for path in ("", f"campaigns/{name}/raters", f"campaigns/{name}"):
            page.goto(f"{server.url}/{path}?token={TOKEN}")
            assert page.evaluate("document.documentElement.scrollWidth") == 320
            assert Axe().run(page).response["violations"] == []
        page.get_by_role("button", name="Copy the link").click()
        assert page.evaluate("navigator.clipboard.readText()") == link
        page.reload()
        page.get_by_role("button", name="Write the report").click()
        expect(page.locator("#methods")).to_contain_text("by 1 rater on a web page")


def test_resume_on_a_stale_page_does_not_undo_a_stop(browser, driver, url):
    control.pause(driver.campaign)
    page = open_campaign_page(browser, url)
    page.route(
        "**/campaigns/two%20words?*", lambda route: route.abort()
    )  # No refresh gets through.
    control.stop(driver.campaign)
    page.get_by_role("button", name="Resume").click()
    expect(page.get_by_role("alert")).to_contain_text("did nothing")
    assert driver.campaign.peek().state == "stopping"


def test_with_redis_down_the_page_withdraws_tasks_or_says_that_it_has_not(browser, monkeypatch):
    monkeypatch.setenv("PAIRGAUGE_BROKER_URL", f"redis://127.0.0.1:{free_port()}")
    monkeypatch.setattr(step_loop, "CATCH_UP_SECONDS", 0.2)
    path = write_campaign(".", estimator="tri-exp", crowd={"raters": 0})
    pairgauge("launch", path, "--out", "out")
    driver = Driver(path)
    driver.run_until(lambda: current_summary(driver.campaign)["tasks"]["open"])
    with Server(dashboard(driver.ledger, TOKEN)) as server:
        page = open_campaign_page(browser, server.url, "points")
        page.on("dialog", lambda dialog: dialog.accept())
        with mock.patch.object(MTurk, "close", side_effect=PlatformError("No reply.")):
            page.get_by_role("button", name="Pause").click()
            wait_until(lambda: current_summary(driver.campaign)["queue"]["failing"])
            # A reload could race the navigation that the button began.
            page = open_campaign_page(browser, server.url, "points")
            page.on("dialog", lambda dialog: dialog.accept())
            expect(page.locator("main")).to_contain_text("not withdrawn yet: 2")
        page.get_by_role("button", name="Stop").click()
        wait_until(lambda: driver.campaign.peek().state == "finished")
        page = open_campaign_page(browser, server.url, "points")
        expect(page.locator("main")).not_to_contain_text("on offer")
    assert [hit["HITStatus"] for hit in read_books("out/sandbox").hits] == ["Reviewable"] * 2


def test_serve_hosts_the_page_of_a_launched_panel_apart_from_the_dashboard(monkeypatch):
    monkeypatch.setenv("PAIRGAUGE_BROKER_URL", f"redis://127.0.0.1:{free_port()}")
    path = write_campaign(".", platform={"kind": "panel"})
    link = re.search(r"http://\S+", pairgauge("launch", path, "--yes").output)[0]
    with Process("serve", path, log="serve.log") as server:
        wait_until(lambda: "rating page" in server.output)
        shown = httpx.URL(re.search(r"Dashboard: (\S+)", server.output)[1])
        assert link in httpx.get(shown.copy_with(path="/campaigns/points")).text
        assert link in pairgauge("status", path).output
        assert PageRater(link, "Somebody").work()
        assert httpx.get(httpx.URL(link).join("/campaigns/points")).status_code == 404


def test_one_page_that_cannot_be_served_takes_no_other_down_and_is_tried_again(monkeypatch):
    monkeypatch.setenv("PAIRGAUGE_DATABASE_URL", "sqlite:///shared.sqlite")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        ports = {"blocked": taken.getsockname()[1], "free": None}
        for name, port in ports.items():
            path = write_campaign(name, name=name, platform={"kind": "panel", "port": port})
            link = re.search(r"http://\S+", pairgauge("launch", path, "--yes").output)[0]
        with Process("serve", log="serve.log") as server:
            wait_until(lambda: "page of free is on" in server.output or server.popen.poll())
            assert PageRater(link, "Somebody").work()
            assert server.output.count("Cannot listen") == 1
            taken.close()
            wait_until(lambda: "page of blocked is on" in server.output)
