import re
from pathlib import Path

import httpx
import pytest
from PIL import Image
from sqlalchemy import text

from pairgauge.campaign.config.question import MAX_SURVEY_QUESTIONS
from pairgauge.campaign.config.survey import MAX_TEXT_LENGTH
from pairgauge.campaign.ledger import tables
from pairgauge.campaign.ledger.visits import visits
from pairgauge.campaign.setup.spec import CampaignSpec
from pairgauge_tasks.platforms import platform_type
from pairgauge_tasks.preview import preview_app
from pairgauge_tasks.serving import Server
from tests.support.campaigns import write_campaign, write_rows
from tests.support.command_line import Process
from tests.support.page import (
    PageRater,
    assert_without_author,
    hosted,
    is_thanks,
    save_with_author,
    shown_pairs,
)
from tests.support.services import wait_until

PREVIEW = "import typer, pairgauge_workers.commands.preview as m; typer.run(m.preview)"


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    with hosted(tmp_path_factory.mktemp("page"), budget={"answers": 1000}) as running:
        yield running


@pytest.fixture
def rater(driver):
    person = driver.rater()
    person.start()
    return person


def pictures(folder):
    for number in range(3):
        save_with_author(Image.new("L", (2, 2), 90 * number), folder / f"secret-name-{number}.webp")
    rows = [(f"secret-id-{n}", f"secret-name-{n}.webp") for n in range(3)]
    write_rows(folder / "pictures.csv", [("id", "image"), *rows])
    return "pictures.csv"


def stored(driver, rater):
    [visit] = [row for row in driver.rows(visits) if row.token in str(rater.task_url)]
    return visit.raw


@pytest.mark.parametrize("value", ["10.5", "-1", "nan", "1e999", "high"])
def test_a_value_off_the_scale_is_refused(driver, rater, value):
    fields = rater.answers()
    assert rater.submit(fields | {next(iter(fields)): value}).status_code == 400
    assert stored(driver, rater) is None


def test_what_was_not_assigned_is_refused(driver, rater):
    a, b = rater.pairs[0]
    for extra in ("rating_50_0_99", f"rating_50_{a}_{b}"):
        assert rater.submit(rater.answers() | {extra: "1"}).status_code == 400
    assert rater.submit({f"skip_0_{a}_{b}": "yes"}).status_code == 400  # It has no media to fail.
    assert stored(driver, rater) is None


def test_oversized_and_garbled_bodies_are_refused(driver, rater):
    assert rater.submit(rater.answers() | {"padding": "x" * 1_000_000}).status_code == 413
    assert rater.http.post(rater.task_url, content=b"\xff\xfe").status_code == 400
    assert rater.http.post(rater.task_url, content=b"a=1&" * 6000).status_code == 400
    fullest = {f"survey_{n}": "鳥" * MAX_TEXT_LENGTH for n in range(MAX_SURVEY_QUESTIONS + 1)}
    assert is_thanks(rater.submit(rater.answers() | fullest))


def test_an_incomplete_form_comes_back_with_its_answers(rater):
    name = re.search(r'name="(rating_\w+)"', rater.task().text)[1]
    response = rater.submit({name: "7"})
    assert response.status_code == 422
    assert re.findall(r'name="(\w+)" value="(\w+)"[^>]* checked', response.text) == [(name, "7")]


def test_a_repeated_submission_counts_once_and_is_kept_as_it_came(driver, rater):
    assert is_thanks(rater.submit(rater.answers() | {"note": "naïve 😀\x00"}))
    first = stored(driver, rater)
    timed_anew = {name: "9" for name in rater.answers() if name.startswith("seconds")}
    assert is_thanks(rater.submit(rater.answers() | timed_anew | {"note": "naïve 😀\x00"}))
    rater.rate = lambda a, b: 0
    changed = rater.submit()
    assert (changed.status_code, "Your answers are saved" in changed.text) == (409, False)
    assert "Your changes were not saved" in changed.text
    driver.run_until(lambda: any(row.raw == first for row in driver.rows(tables.submissions)))
    assert stored(driver, rater) == first
    assert b"%F0%9F%98%80%00" in first


def test_nobody_is_thanked_unless_the_write_succeeds(driver, rater):
    fail = "CREATE TRIGGER no_room BEFORE UPDATE ON visits BEGIN SELECT RAISE(FAIL, 'full'); END"
    with driver.ledger.write() as connection:
        connection.execute(text(fail))
    refused = rater.submit()
    with driver.ledger.write() as connection:
        connection.execute(text("DROP TRIGGER no_room"))
    assert (refused.status_code, is_thanks(refused)) == (503, False)
    assert is_thanks(rater.submit())


def test_order_and_sides_are_shuffled_and_survive_a_reload(driver):
    people = [driver.rater() for _ in range(4)]
    for person in people:
        person.start()
        assert shown_pairs(person.task().text) == person.pairs
    assert {a < b for person in people for a, b in person.pairs} == {True, False}
    slots = [re.findall(r'name="seconds_(\d+)', person.task().text) for person in people]
    assert len(set(map(tuple, slots))) > 1


def test_a_link_leads_nowhere_else(driver, rater):
    elsewhere = ["/", "/metrics", "/answers.csv", "/media/ratings.csv", "/media/..%2Fratings.csv"]
    elsewhere += [f"/task/{'a' * 24}", f"/join/{'a' * 24}", "/join/é", "/task/%00"]
    assert {rater.http.get(driver.page.url + path).status_code for path in elsewhere} == {404}
    assert httpx.get(f"{driver.page.url}/healthz").text == "ok"


def test_pages_carry_strict_headers(driver):
    response = driver.rater().open()
    assert "default-src 'none'" in response.headers["content-security-policy"]
    assert "unsafe" not in response.headers["content-security-policy"]
    assert response.headers["referrer-policy"] == "no-referrer"
    assert response.headers["cache-control"] == "no-store"
    assert "HttpOnly" in response.headers["set-cookie"]


def test_media_comes_from_the_ledger_in_ranges_with_no_metadata_and_no_telling_name(tmp_path):
    with hosted(tmp_path, items=pictures(tmp_path), crowd=None) as driver:
        for file in tmp_path.glob("*.webp"):
            raw = file.read_bytes()
            file.unlink()
        with driver.campaign.write() as connection:  # As 0.2.0 stored them.
            connection.execute(tables.media.update().values(content=raw))
        rater = driver.rater()
        page = rater.start()
        assert "secret" not in page.text
        url = page.url.join(re.search(r'<img src="(.*?)"', page.text)[1])
        part = httpx.get(url, headers={"Range": "bytes=1-3"})
        assert (part.status_code, part.content) == (206, b"IFF")
        assert_without_author(httpx.get(url))
        assert "sandbox" in part.headers["content-security-policy"]


def test_preview_shows_the_page_and_stores_nothing(tmp_path):
    question = '{prompt: "How alike?", scale: {min: 0, max: 10, high: different}}'
    settings = f"items: {pictures(tmp_path)}\nplatform: panel\nbudget: {{answers: 20}}"
    Path("campaign.yaml").write_text(f"name: look\nquestion: {question}\n{settings}")
    with Process("-c", PREVIEW, "campaign.yaml", log="log", program="python") as preview:
        url = wait_until(lambda: re.search(r"http://\S+", preview.output))[0]
        rater = PageRater(url)
        assert re.search(r"You will see 3 pairs\..*How alike\?", rater.open().text)
        page = rater.start()
        assert len(rater.pairs) == 3
        picture = httpx.get(page.url.join(re.search(r'<img src="(.*?)"', page.text)[1]))
        assert_without_author(picture)
        assert "Nothing was saved" in rater.http.post(page.url, data=rater.answers()).text
    assert not Path("runs").exists()


def test_each_preview_of_a_hit_is_a_new_workers_first(tmp_path):
    app, path = preview_app(CampaignSpec.read(write_campaign(tmp_path), platform_type))
    with Server(app) as server:
        frames = [httpx.get(server.url + path).next_request.url for _ in range(2)]
    assert len({frame.params["workerId"] for frame in frames}) == 2
