"""The page in Chromium, on each route and size, with every kind of item."""

import pytest
from playwright.sync_api import expect
from starlette.applications import Starlette

from pairgauge.campaign.ledger.tables import skips
from pairgauge.campaign.platform import Skip
from pairgauge.scale import Range
from pairgauge_tasks.serving import Server
from tests.support.campaigns import write_rows
from tests.support.page import PLAY_TO_END
from tests.support.stage import (
    AWKWARD,
    QUESTION,
    SIZES,
    THREE,
    assert_accessible,
    choose,
    on_pair,
    send,
)

UNCOVERED = """(box) => {
    const { x, y } = box.getBoundingClientRect();
    return document.elementFromPoint(x + 9, y + 9) === box;
}"""
LOADED = """() => [...document.querySelectorAll(".pair:not([hidden]) :is(img, audio, video)")]
    .every((media) => media.naturalWidth || media.readyState)"""


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("route", ["hit", "panel", "prolific"])
def test_a_task_with_every_kind_of_item_can_be_done(stage, mixed_items, route, size):
    question = QUESTION | {"consent": f"# Consent\n{AWKWARD}", "instructions": "Be **quick**."}
    page = stage.open(route, SIZES[size], items=str(mixed_items), question=question)
    audit = assert_accessible if (route == "hit") == (size == "phone") else lambda _: None
    audit(page)
    page.get_by_role("checkbox", name="I agree").check()
    if route != "hit":
        page.get_by_role("button", name="Start").click()
    expect(page.locator(".overview").get_by_text(AWKWARD)).to_be_visible()
    page.get_by_role("button", name="Begin").click()
    audit(page)
    for number in (1, 2, 3):
        on_pair(page, number)
        expect(page.get_by_role("checkbox", name="Skip")).to_be_hidden()
        page.wait_for_function(LOADED)
        page.keyboard.press("5")
        for clip in page.locator(".pair:visible :is(audio, video)").all():
            expect(page.get_by_role("radio").first).to_be_disabled()
            clip.evaluate(PLAY_TO_END)
        expect(page.get_by_role("radio", checked=True)).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
        choose(page, number + 7)
    send(page)
    if route != "hit":
        audit(page)
    assert sorted(reply.rating for reply in stage.replies()) == [8, 9, 10]
    assert all(reply.seconds > 0 for reply in stage.replies())


def test_a_hit_in_preview_cannot_be_sent(stage):
    page = stage.open("hit")
    page.goto(f"{stage.url}/?assignmentId=ASSIGNMENT_ID_NOT_AVAILABLE&turkSubmitTo={stage.url}")
    expect(page.get_by_text("This is a preview")).to_be_visible()
    expect(page.locator("#send")).to_be_disabled()


def test_a_keyboard_alone_is_enough(stage):
    page = stage.open(pay={"pairs_per_task": 3})
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Before you begin")).to_be_focused()
    page.keyboard.press("Enter")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("choose an answer")
    page.keyboard.press("4")
    on_pair(page, 2)
    page.keyboard.press("Backspace")
    page.keyboard.type("10")
    on_pair(page, 2)
    for key in ("Tab", "ArrowRight", "ArrowRight"):
        page.keyboard.press(key)
    page.wait_for_timeout(400)
    on_pair(page, 2)
    page.keyboard.press("Enter")
    page.keyboard.press("0")
    expect(page.get_by_role("heading", name="last pair")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Thank you")).to_be_focused()
    assert sorted(reply.rating for reply in stage.replies()) == [0, 2, 10]


def test_a_slider_has_no_preset_value_and_takes_a_range(stage):
    question = QUESTION | {
        "scale": {"min": 0, "max": 100, "high": "different"},
        "allow_range": True,
    }
    page = stage.begin(question=question)
    advance = page.get_by_role("button", name="Next")
    advance.click()
    on_pair(page, 1)
    page.get_by_role("slider").click()  # In the middle, where the hidden thumb is.
    advance.click()
    page.keyboard.type("12,5\n")
    page.get_by_text("Not sure").last.click()
    assert_accessible(page)
    page.get_by_role("spinbutton", name="Your answer").fill("170")
    page.get_by_role("spinbutton", name="other end").fill("30")
    advance.click()
    expect(page.get_by_role("alert")).to_contain_text("from 0 to 100")
    page.get_by_role("spinbutton", name="Your answer").fill("69")
    page.keyboard.press("ArrowUp")
    page.get_by_role("spinbutton", name="other end").fill("10-20")
    advance.click()
    expect(page.get_by_role("alert")).to_contain_text('in place of "10-20"')
    page.get_by_role("spinbutton", name="other end").fill("30")
    advance.click()
    send(page)
    assert {reply.rating for reply in stage.replies()} == {50, 12.5, Range(30, 70)}


def test_a_reload_and_a_dropped_connection_lose_nothing(stage):
    page = stage.begin(question={"prompt": "The same?", "kind": "same"}, estimator="latent")
    page.keyboard.press("d")
    on_pair(page, 2)
    page.reload()
    on_pair(page, 2)
    choose(page, "Same")
    on_pair(page, 3)
    same = page.get_by_role("radio", name="Same")
    same.dispatch_event("click", {"detail": 2})  # The second half of a double click.
    expect(same).not_to_be_checked()
    same.click()
    page.context.set_offline(True)
    page.get_by_role("button", name="Send my answers").click()
    expect(page.get_by_role("alert")).to_contain_text("cannot tell yet")
    page.context.set_offline(False)
    expect(page.get_by_role("heading", name="Thank you")).to_be_visible()
    assert sorted(reply.rating for reply in stage.replies()) == [0, 0, 1]
    page.get_by_role("button", name="Rate more pairs").click()
    expect(page.get_by_role("button", name="Begin")).to_be_visible()


def test_a_pair_whose_media_fails_is_skipped_at_full_pay(stage, tmp_path):
    with Server(Starlette()) as empty:
        rows = [("id", "image"), ("a", f"{empty.url}/gone.png"), ("b", ""), ("c", "")]
        write_rows(tmp_path / "broken.csv", rows)
        page = stage.begin(context=SIZES["phone"], items="broken.csv")
        for number in (1, 2, 3):
            on_pair(page, number)
            if page.locator(".pair:not([hidden]) img").count():
                expect(page.get_by_role("radio").first).to_be_disabled()
                skip = page.get_by_role("checkbox", name="Skip")
                page.wait_for_function(UNCOVERED, arg=skip.element_handle())
                skip.check()
            else:
                choose(page, 5)
        send(page)
    stage.driver.run_until(lambda: stage.driver.campaign.peek().spent == 30)
    [rated] = [reply for reply in stage.replies() if not isinstance(reply, Skip)]
    assert (sum(rated.items), rated.rating) == (3, 5)
    assert [row.failed for row in stage.driver.rows(skips)] == [[0], [0]]


def test_failed_media_is_retried_and_a_played_pair_survives_a_reload(stage, mixed_items):
    page = stage.open(items=str(mixed_items))
    page.clock.install()
    page.route("**/media/*", lambda route: route.abort())
    page.get_by_role("button", name="Start").click()
    page.get_by_role("button", name="Begin").click()
    skip = page.get_by_role("checkbox", name="Skip")
    expect(skip).to_be_visible()
    page.get_by_role("button", name="Next").click()
    expect(page.get_by_role("alert")).to_contain_text("seen or heard both")
    page.unroute("**/media/*")
    page.clock.fast_forward(3000)
    expect(skip).to_be_hidden()
    page.wait_for_function(LOADED)
    for clip in page.locator(".pair:visible :is(audio, video)").all():
        clip.evaluate(PLAY_TO_END)
    choose(page, 7)
    on_pair(page, 2)
    page.reload()
    on_pair(page, 2)
    expect(page.get_by_role("radio").first).to_be_disabled()
    page.get_by_role("button", name="Back").click()
    expect(page.get_by_role("radio", name="7")).to_be_checked()


@pytest.mark.parametrize(("route", "size"), [("hit", "desktop"), ("panel", "phone")])
def test_the_fields_of_two_records_stand_level(stage, tmp_path, route, size):
    rows = [("a", "John Smith", "", "555"), ("b", "John Smith", "Elm Street " * 150, AWKWARD)]
    rows += [("c", "J. Smith", "1 Oak Road", "")]
    header = ("id", "name", "street", "phone", *(f"blank{n}" for n in range(20)))
    write_rows(tmp_path / "records.csv", [header, *(row + ("",) * 20 for row in rows)])
    question = {"prompt": "The same?", "kind": "same"}
    page = stage.open(route, SIZES[size], items="records.csv", question=question)
    if route != "hit":
        page.get_by_role("button", name="Start").click()
    page.get_by_role("button", name="Begin").click()
    for number in (1, 2, 3):
        on_pair(page, number)
        names = page.locator(".pair:visible dt:visible")
        expect(names).to_have_text(["name", "street", "phone"] * 2)
        boxes = [name.bounding_box() for name in names.all()]
        for left, right in zip(boxes[:3], boxes[3:], strict=True):
            assert (left["y"], left["x"] < right["x"]) == (right["y"], True)
        expect(names.first).to_be_in_viewport()
        expect(page.get_by_role("radio", name="Same")).to_be_in_viewport(ratio=1)
        choose(page, "Same")


def test_a_rater_is_warned_in_time_and_late_answers_still_count(stage):
    page = stage.open(pay=THREE | {"minutes_allowed": 20})
    page.clock.install()
    page.get_by_role("button", name="Start").click()
    page.get_by_role("button", name="Begin").click()
    expect(page.get_by_text("left to send")).to_be_hidden()
    page.clock.fast_forward("15:10")
    expect(page.get_by_text("Less than 5 minutes left")).to_be_visible()
    page.clock.fast_forward("05:00")
    expect(page.get_by_text("Time is up")).to_be_visible()
    stage.driver.let_lapse()
    for number in (1, 2, 3):
        on_pair(page, number)
        choose(page, number)
    expect(page.get_by_text("note your pay code")).to_be_visible()
    send(page)
    page.get_by_role("button", name="I am someone else").click()
    expect(page.get_by_label("Your name or email")).to_be_visible()


def test_it_is_a_plain_form_without_javascript(stage):
    page = stage.open(context={"java_script_enabled": False})
    page.get_by_role("button", name="Start").click()
    expect(page.get_by_role("radiogroup")).to_have_count(3)
    for button in page.get_by_role("radio", name="6").all():
        button.check()
    send(page)
    assert [reply.rating for reply in stage.replies()] == [6, 6, 6]


def test_a_hit_shuffles_three_items_but_for_their_anchor(stage, toys):
    question, keys = {"prompt": "Which is nearer?", "kind": "triplet"}, [(5, 0, 1)] * 8
    page = stage.open("hit", question=question, keys=keys)
    page.goto(f"{stage.url}/?assignmentId=A1&turkSubmitTo={stage.url}")
    page.get_by_role("button", name="Begin").click()
    expect(page.get_by_text("Set 1 of 8")).to_be_visible()
    shown = [step.locator("figure").all_text_contents() for step in page.locator(".pair").all()]
    names = page.locator("[name^=seconds]").evaluate_all("(all) => all.map((one) => one.name)")
    assert shown == [[f"Point p{at}" for at in name.split("_")[2:]] for name in names]
    assert {name.split("_", 2)[2] for name in names} == {"5_0_1", "5_1_0"}
