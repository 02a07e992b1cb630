"""The sandbox's worker site, used by a person."""

import html
import re
import wave

import httpx
import pytest
from PIL import Image
from playwright.sync_api import expect

from pairgauge_tasks.mturk.documents import read_answers
from tests.support.campaigns import Driver, read_rows, write_campaign, write_rows
from tests.support.page import PLAY_TO_END, assert_without_author, save_with_author, write_video
from tests.support.sandbox import check_books, posted, start

AWKWARD = "</script> ]]> &amp; \N{GRINNING FACE}"
HAS_LOADED = "media => media.naturalWidth > 0 || media.readyState > 0"


def write_items():
    """Three items, with every kind of media among them."""
    write_video("clip.webm")
    Image.new("RGB", (200, 150), "teal").save("picture.png")
    with wave.open("tone.wav", "wb") as tone:
        tone.setparams((1, 1, 8000, 0, "NONE", ""))
        tone.writeframes(bytes(range(256)) * 10)
    items = [("p0", "#cc3300", "", "tone.wav", ""), ("p1", "", "picture.png", "", "")]
    items.append(("p2", "", "", "", "clip.webm"))
    header = ("id", "color", "image", "audio", "video", "text")
    write_rows("items.csv", [header, *((*item, AWKWARD) for item in items)])


@pytest.mark.parametrize("size", [(1280, 800), (375, 667)], ids=["desktop", "phone"])
def test_a_person_previews_accepts_and_submits_a_hit_and_is_paid(browser, tmp_path, size):
    pay, budget = {"per_task": 0.30, "pairs_per_task": 3}, {"answers": 3}
    path = write_campaign(
        tmp_path, crowd={"raters": 0}, pay=pay, budget=budget, estimator="tri-exp"
    )
    write_items()
    driver = Driver(path)
    driver.run_until(driver.platform.books)
    with browser.new_page(viewport={"width": size[0], "height": size[1]}) as page:
        problems, frame, played = [], page.frame_locator("iframe"), set()
        page.on("pageerror", lambda error: problems.append(error))
        page.goto(driver.platform.endpoint)
        page.screenshot(path="list.png")
        page.get_by_role("link", name="How far apart").click()
        expect(frame.locator("#preview")).to_be_visible()
        page.get_by_role("button", name="Accept").click()
        expect(page.get_by_role("button", name="Return")).to_be_visible()
        frame.locator("#next").click()
        for number in (1, 2, 3):
            pair = frame.locator(".pair:visible", has_text=f"Pair {number} of 3")
            expect(pair.locator("figure p")).to_have_text([AWKWARD] * 2)
            for media in pair.locator("img, audio, video").element_handles():
                media.owner_frame().wait_for_function(HAS_LOADED, arg=media)
                media.evaluate(PLAY_TO_END)
                played.add(media.evaluate("media => media.localName"))
            page.screenshot(path=f"pair-{number}.png")
            pair.locator(".choices label").nth(number).click()
        assert page.evaluate("document.documentElement.scrollWidth") == size[0]
        frame.locator("#send").click()
        expect(frame.get_by_role("heading", name="Submitted")).to_be_visible()
    assert (problems, played) == ([], {"img", "audio", "video"})
    driver.finish()
    assert check_books(driver.campaign).spent == 36
    assert sorted(float(row["rating"]) for row in read_rows("out/answers.csv")) == [1, 2, 3]


class Person:
    def __init__(self, driver, task):
        self.web = httpx.Client(
            base_url=driver.platform.endpoint, follow_redirects=True, trust_env=False, verify=False
        )
        self.hit = f"/hits/{task.external_id}"
        self.web.get("/")

    def accept(self):
        reply = self.web.post(f"{self.hit}/accept")
        found = re.search(r"assignmentId=(\w+)", html.unescape(reply.text))
        return found and found[1]

    def submit(self, assignment, **fields):
        reply = self.web.post("/mturk/externalSubmit", data={"assignmentId": assignment, **fields})
        return reply.status_code


def test_only_accepted_work_can_be_submitted_and_only_once(tmp_path):
    driver = start(tmp_path, {"raters": 0})
    task = posted(driver, places=2)
    ann, bob = Person(driver, task), Person(driver, task)
    assert ann.submit("ASSIGNMENT_ID_NOT_AVAILABLE", note="x") == 400
    assignment = ann.accept()
    assert ann.accept() == assignment
    assert (ann.submit(assignment), bob.submit(assignment, note="x")) == (400, 400)
    texts = (f"{AWKWARD}\0", AWKWARD, "changed")
    assert [ann.submit(assignment, note=text, hitId="H") for text in texts] == [200, 200, 409]
    assert ann.accept() is None
    (work,) = driver.platform.collect(task).submissions
    assert read_answers(work.raw) == {"note": AWKWARD}


def test_a_picture_in_the_state_folder_is_served_without_its_metadata(tmp_path):
    driver = start(tmp_path, {"raters": 0})
    save_with_author(Image.new("RGB", (4, 4)), driver.out / "sandbox/media/a.webp")
    web = Person(driver, posted(driver)).web
    assert_without_author(web.get("/media/a.webp"))
    assert web.get("/media/b.webp").status_code == 404


def test_a_place_comes_back_when_it_is_returned_or_its_time_runs_out(tmp_path, skip_ahead):
    driver = start(tmp_path, {"raters": 0})
    task = posted(driver)
    ann, bob = Person(driver, task), Person(driver, task)
    assert (bool(ann.accept()), bob.accept()) == (True, None)
    ann.web.post(f"{ann.hit}/return")
    never_started = bob.accept()
    skip_ahead(15 * 60 + 1)
    assert bob.submit(never_started, note="x") == 400
    assignment = ann.accept()
    driver.platform.close(task)
    assert not driver.platform.collect(task).finished
    assert ann.submit(assignment, note="x") == 200
    assert driver.platform.collect(task).finished


def test_a_barred_person_cannot_see_the_hits_and_nobody_can_see_the_state(tmp_path):
    driver = start(tmp_path, {"raters": 0}, raters={"select": True})
    ann = Person(driver, posted(driver))
    assert ann.hit in ann.web.post("/worker", data={"worker": "ann"}).text
    driver.platform.set_barred("ANN", True)
    assert ann.hit not in ann.web.get("/").text
    assert (ann.web.get(ann.hit).status_code, ann.accept()) == (403, None)
    assert ann.web.post("/worker", data={"worker": "<b>"}).status_code == 400
    assert ann.web.get("/media/%2e%2e/sandbox.sqlite").status_code == 404
