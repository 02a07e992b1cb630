"""Choices among three items, in Chromium."""

import pytest
from playwright.sync_api import expect

from pairgauge.campaign.platform import Skip
from tests.support.campaigns import write_rows
from tests.support.page import PLAY_TO_END
from tests.support.stage import AWKWARD, SIZES, assert_accessible, send

pytestmark = pytest.mark.usefixtures("toys")
SHOWN = ".pair:not([hidden])"


def on_set(page, number):
    expect(page.get_by_text(f"Set {number} of")).to_be_visible()


@pytest.mark.parametrize(
    ("kind", "route", "size"), [("triplet", "panel", "phone"), ("odd-one-out", "hit", "desktop")]
)
def test_the_item_that_is_pressed_or_typed_is_the_one_stored(stage, mixed_items, kind, route, size):
    question = {"prompt": "Which?", "kind": kind}
    settings = {"items": str(mixed_items), "question": question, "estimator": "tally"}
    page = stage.open(route, SIZES[size], keys=[(0, 1, 2)] * 3, **settings)
    if route != "hit":
        page.get_by_role("button", name="Start").click()
    page.get_by_role("button", name="Begin").click()
    chosen = []
    for number in (1, 2, 3):
        on_set(page, number)
        page.keyboard.press("2")
        expect(page.locator(f"{SHOWN} :checked")).to_have_count(0)
        for clip in page.locator(f"{SHOWN} :is(audio, video)").all():
            clip.evaluate(PLAY_TO_END)
        option = page.locator(f"{SHOWN} .candidate").nth(number % 2)
        expect(option.get_by_role("radio")).to_be_enabled()
        chosen += [
            at for at, tag in enumerate(["img", "audio", "video"]) if option.locator(tag).all()
        ]
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        if number == 1:
            assert_accessible(page)
            zoom = page.locator(f"{SHOWN} .zoom")
            box = zoom.bounding_box()
            zoom.click(position={"x": box["width"] - 16, "y": box["height"] - 16})
            page.get_by_role("button", name="Close").click()
            option.click(position={"x": 2, "y": 2})
        elif number == 2:
            if chosen[-1] == 0:
                expect(option.get_by_role("radio", name=f"1 {AWKWARD}")).to_be_attached()
            page.keyboard.press("1")
        else:
            option.get_by_role("radio").press("Space")
            page.keyboard.press("Enter")
    send(page)
    replies = sorted(stage.replies(), key=lambda reply: reply.trace.position)
    assert [reply.items[stage.kind.anchors] for reply in replies] == chosen


def test_after_practice_a_set_whose_media_fails_is_skipped(stage, tmp_path):
    rows = [("id", "image"), ("a", ""), ("b", ""), ("c", ""), ("d", "http://127.0.0.1:9/d.png")]
    write_rows(tmp_path / "broken.csv", rows)
    question = {"prompt": "Which?", "kind": "triplet", "practice": [["c", "a", "b"]]}
    page = stage.open("hit", SIZES["phone"], [(0, 1, 3)], items="broken.csv", question=question)
    page.get_by_role("button", name="Begin").click()
    page.get_by_role("radio", name="a").tap()
    expect(page.get_by_text("That was the practice")).to_be_visible()
    page.get_by_role("button", name="Next").click()
    expect(page.get_by_role("radio", disabled=True)).to_have_count(2)
    page.get_by_role("checkbox", name="Skip").check()
    send(page)
    practised, skipped = stage.replies()
    assert (practised.items, practised.trace.practice) == ((2, 0, 1), True)
    assert (type(skipped), skipped.failed) == (Skip, (3,))
