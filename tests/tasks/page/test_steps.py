"""What comes before and after the pairs, and the page on a phone, in Chromium."""

import base64
import io
import time
import wave

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect
from starlette.applications import Starlette
from starlette.responses import PlainTextResponse
from starlette.routing import Route

from pairgauge.campaign.platform import Remarks
from pairgauge.scale import Range
from pairgauge_tasks.serving import Server
from tests.support.campaigns import read_rows, write_rows
from tests.support.page import join_url
from tests.support.stage import AWKWARD, QUESTION, SIZES, assert_accessible, choose, on_pair, send

ONE = {"per_task": 0.30, "pairs_per_task": 1}
EVERY_PART = QUESTION | {
    "consent": "We keep your answers.",
    "practice": [["p0", "p1"]],
    "survey": [
        {"name": "age", "ask": "Your age?", "min": 18, "required": True},
        {"name": "hand", "ask": "Your hand?", "choices": ["Left", AWKWARD], "required": True},
        {"name": "month", "ask": "Your month?", "choices": list("abcdefghijkl")},
    ],
    "comment": True,
    "debrief": "It was about points.",
}
# Keeps what is played, and plays it quickly.
LISTEN = """const play = Audio.prototype.play;
Audio.prototype.play = function () {
    [window.heard, this.playbackRate] = [this.src, 16];
    return play.call(this);
};"""


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def count_beeps(page):
    press(page, "Play the beeps")
    with wave.open(io.BytesIO(base64.b64decode(page.evaluate("heard").split(",")[1]))) as sound:
        samples = np.frombuffer(sound.readframes(sound.getnframes()), np.uint8)
    loud = np.ptp(samples.reshape(-1, 100), axis=1) > 20
    return np.count_nonzero(loud[1:] & ~loud[:-1])


@pytest.mark.parametrize("route", ["hit", "prolific"])
def test_every_part_of_a_first_task(stage, route):
    page = stage.open(route, SIZES["phone"], question=EVERY_PART, pay=ONE, keys=[(2, 3)])
    page.get_by_role("checkbox").check()
    if route != "hit":
        press(page, "Start")
    press(page, "Begin")
    expect(page.get_by_text("Practice 1 of 1")).to_be_visible()
    choose(page, 1)
    expect(page.get_by_text("your answers count")).to_be_visible()
    press(page, "Next")
    choose(page, 9)
    expect(page.get_by_role("heading", name="About you")).to_be_focused()
    page.get_by_label("Your age?").press_sequentially("177")
    page.keyboard.press("Backspace")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("Please give a number that is 18 or more.")
    page.get_by_label("Your age?").fill("41")
    page.reload()
    press(page, "Next")
    expect(page.get_by_role("alert")).to_have_text("Please answer: Your hand?")
    page.get_by_label(AWKWARD).check()
    if route == "hit":
        assert_accessible(page)
    press(page, "Next")
    page.get_by_label("tell the researcher").press_sequentially("Fine\n1")
    expect(page.get_by_text("about points")).to_be_hidden()
    if route == "hit":
        press(page, "Next")
        page.keyboard.press("Backspace")
        expect(page.get_by_text("about points")).to_be_visible()
    send(page)

    practice, real, remarks = stage.parsed()
    assert [(r.rating, r.trace.practice, r.trace.position) for r in (practice, real)] == [
        (1, True, 1),
        (9, False, 2),
    ]
    assert time.time() - 240 < practice.trace.answered_at < real.trace.answered_at < time.time()
    assert remarks.survey == {"age": "41", "hand": AWKWARD}
    assert remarks.comment.split() == ["Fine", "1"]
    if route == "hit":
        assert remarks.wording
        assert remarks.agreed_at < practice.trace.answered_at
        assert_a_second_hit_asks_only_its_pairs(stage, page, remarks)
    else:
        expect(page.get_by_text("about points")).to_be_visible()
        page.set_viewport_size({"width": 360, "height": 280})  # The debrief no longer fits.
        page.evaluate("scrollTo(0, 0)")
        expect(page.get_by_role("link", name="Finish on Prolific")).to_be_in_viewport(ratio=1)
        [agreed] = stage.driver.exported("participants/consents.csv")
        [person] = read_rows(stage.driver.out / "participants/survey.csv")
        assert (person["worker"], person["hand"]) == (agreed["rater"], AWKWARD)


def assert_a_second_hit_asks_only_its_pairs(stage, page, first):
    page.goto(f"{stage.url}/?assignmentId=A2&turkSubmitTo={stage.url}")
    page.get_by_role("checkbox").check()
    press(page, "Begin")
    on_pair(page, 1)
    choose(page, 4)
    expect(page.get_by_label("tell the researcher")).to_be_visible()
    press(page, "Next")
    send(page)
    real, remarks = stage.parsed()
    assert (real.rating, remarks.survey) == (4, first.survey)


def test_the_sound_check_takes_hearing_and_the_last_page_sends_the_rater_back(stage):
    credit = Route("/credit", lambda request: PlainTextResponse(f"For {request.query_params['c']}"))
    with Server(Starlette(routes=[credit])) as pool:
        back = {"link_parameters": ["id"], "redirect": f"{pool.url}/credit?c={{id}}"}
        page = stage.open(
            question=QUESTION | {"sound_check": True},
            platform={"kind": "panel", **back},
            pay={"pairs_per_task": 1},
            raters={"max_tasks": 1},
        )
        page.add_init_script(LISTEN)
        page.goto(f"{join_url(stage.driver.campaign)}?id=4711")
        press(page, "Start")
        press(page, "Begin")
        for is_right in (True, False, True, True):
            press(page, "Next")
            expect(page.get_by_role("alert")).to_contain_text("pass the sound check")
            beeps = count_beeps(page)
            press(page, str(beeps if is_right else 2 + (beeps == 2)))
        assert_accessible(page)
        press(page, "Next")
        choose(page, 5)
        press(page, "Send my answers")
        expect(page.get_by_text("For 4711")).to_be_visible()
    assert stage.parsed()[-1] == Remarks(sound_check_tries=4)


def test_pictures_fill_a_phone_either_way_up_and_can_be_enlarged(stage, tmp_path):
    drawn = """(picture) => Math.min(
        picture.clientWidth, picture.clientHeight * picture.naturalWidth / picture.naturalHeight)"""
    for n, size in enumerate([(800, 600), (800, 600), (300, 3000), (300, 3000)]):
        Image.new("L", size, 60 * n).save(tmp_path / f"{n}.png")
    write_rows(tmp_path / "photos.csv", [("id", "image"), *((n, f"{n}.png") for n in range(4))])
    question = QUESTION | {"practice": [[2, 3], [0, 1]]}
    page = stage.begin(context=SIZES["phone"], items="photos.csv", question=question, pay=ONE)
    picture = page.locator(".pair:visible img").first
    assert picture.evaluate(drawn) > 30
    picture.click()
    assert page.get_by_role("dialog").get_by_role("img").bounding_box()["width"] == 300
    assert_accessible(page)
    page.keyboard.press("3")
    page.keyboard.press("Escape")
    expect(page.get_by_role("radio", checked=True)).to_have_count(0)
    choose(page, 3)
    expect(page.get_by_text("Practice 2")).to_be_visible()
    for (width, height), least in (((360, 700), 220), ((700, 340), 160)):
        page.set_viewport_size({"width": width, "height": height})
        page.wait_for_function(f"() => document.documentElement.scrollHeight === {height}")
        assert picture.evaluate(drawn) > least
        expect(page.get_by_role("radio", name="10")).to_be_in_viewport(ratio=1)


def test_many_buttons_make_two_even_rows_and_wait_for_a_range(stage, tmp_path):
    write_rows(tmp_path / "fruit.csv", [["id"], ["Strawberry"], ["Pomegranate"], ["Fig"]])
    scale = {"min": 0, "max": 12, "step": 1, "high": "different"}
    question = QUESTION | {"scale": scale, "widget": "buttons", "allow_range": True}
    page = stage.open(context=SIZES["phone"], items="fruit.csv", question=question, pay=ONE)
    page.clock.install()
    press(page, "Start")
    expect(page.locator(".overview b")).to_have_count(3)
    assert len({word.bounding_box()["height"] for word in page.locator(".overview b").all()}) == 1
    press(page, "Begin")
    tops = [button.bounding_box()["y"] for button in page.get_by_role("radio").all()]
    assert tops == [tops[0]] * 7 + [tops[-1]] * 6
    choose(page, 3)
    page.clock.fast_forward(5000)
    page.get_by_text("Not sure").click()
    page.get_by_role("radio", name="5").last.click()
    press(page, "Next")
    send(page)
    assert [reply.rating for reply in stage.replies()] == [Range(3, 5)]


@pytest.mark.parametrize(
    ("language", "direction", "ambiguous", "typed"),
    [("de", "ltr", "1.125", "1,125"), ("ar", "rtl", "1,125", "\u0661\u066b\u0661\u0662\u0665")],
)
def test_a_slider_reads_local_numbers(stage, language, direction, ambiguous, typed):
    scale = {"min": 0, "max": 2000, "step": 0.125, "high": "different"}
    page = stage.open(question=QUESTION | {"scale": scale, "language": language}, pay=ONE)
    page.locator(".card button").click()
    page.locator("#next").click()
    low, high = (end.bounding_box()["x"] for end in page.locator(".ends span").all())
    assert ("ltr" if low < high else "rtl") == direction
    page.get_by_role("spinbutton").fill(ambiguous)
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text(ambiguous)
    if direction == "rtl":
        assert_accessible(page)
    page.get_by_role("spinbutton").fill(typed)
    page.keyboard.press("Enter")
    page.locator("#send").click()
    expect(page.locator("#outcome")).to_be_visible()
    assert [reply.rating for reply in stage.replies()] == [1.125]
