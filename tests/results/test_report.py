"""The report in a browser."""

import base64
import io
import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from axe_playwright_python.sync_playwright import Axe
from PIL import Image
from playwright.sync_api import expect

from pairgauge import Study, read_results
from pairgauge.items import Item
from pairgauge.results.analysis import lookup
from pairgauge.results.folder import write_results
from pairgauge.results.report import media
from pairgauge.results.report.drawing import cluster_colour
from tests.support.campaigns import read_rows
from tests.support.media import SECRET, clip, tagged_picture
from tests.support.results import results_for, results_from

HOSTILE = "</script><img src=x onerror=alert(1)> $\\frac{$ 猫"
LONG = "Crème brûlée, " + "with a name that goes on and on " * 4 + "to Łódź"
WORKER = "A3PLATFORMID"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("campaign")
    Image.new("RGB", (400, 100), "red").save(folder / "wide.png")
    Image.fromarray(np.tile(np.arange(0, 65536, 1024, np.uint16), (8, 1))).save(folder / "16.png")
    (folder / "broken.png").write_text("no picture")
    clip(folder / "tone.wav", sound="pcm_s16le")
    clip(folder / "film.webm", video="libvpx")
    items = [
        Item("0", HOSTILE),
        Item("1", "Picture", image=str(folder / "wide.png")),
        Item("2", "Broken", image=str(folder / "broken.png")),
        Item("3", "Remote", image="http://127.0.0.1:9/remote.png"),
        Item("4", "Teal", color="#008080"),
        Item("sku-5", LONG),
        Item("6", "#bad"),
        Item("7", "Deep", image=str(folder / "16.png")),
        Item("8", "Tone", audio=str(folder / "tone.wav")),
        Item("9", "Film", video=str(folder / "film.webm")),
        Item("10", "Signed", audio="http://127.0.0.1:9/a.mp3?Signature=hush"),
        *(Item(str(number), f"Thing {number}") for number in range(11, 45)),
    ]
    rows = results_for(items, workers=(WORKER, "second")).estimate.told.rows()
    rows = [row for row in rows if row[1:3] != ("11", "13")] + [("second", "12", "11", 1.5)]
    results = results_from(rows, [*items, Item("45", "Forgotten")], "tri-exp")
    rounds = {"round": [0, 1, 2], "answers": [0, 200, len(rows)], "spent": [0, 0.4, 1.2]}
    errors = {"forecast_error": [None, None, 0.02], "forecast_expected": [None, None, 0.03]}
    summary = {"platform": "panel", "mode": "hybrid", "currency": "$", "spent": "1.20"}
    results = replace(
        results,
        name=HOSTILE,
        prompt=HOSTILE,
        summary={**results.summary, **summary, "target": {"variance": 0.004, "over": "mean"}},
        payments=pd.DataFrame(
            [{"worker": WORKER, "amount": "1.00", "fee": "0.20", "state": "paid"}]
        ),
        rounds=pd.DataFrame({**rounds, **errors, "variance": [0.08, 0.02, 0.005]}),
        raters=pd.DataFrame({"worker": [WORKER, "second"], "flag": ["", "random"]}),
    )
    write_results(folder, results)
    return folder


@pytest.fixture(scope="module")
def tab(browser):
    """One for all the tests. No report may ask for anything else, or raise an error."""
    tab, trouble = browser.new_page(), []
    tab.on("pageerror", lambda error: trouble.append(error))
    tab.on("console", lambda message: trouble.append(message.text))
    tab.on("request", lambda r: re.match("data:|file:|blob:", r.url) or trouble.append(r.url))
    return tab, trouble


@pytest.fixture
def visit(tab):
    page, trouble = tab

    def visit(folder, width=1280):
        page.set_viewport_size({"width": width, "height": 900})
        page.goto("about:blank")
        page.goto((Path(folder).resolve() / "report.html").as_uri())
        return page

    trouble.clear()
    yield visit
    assert trouble == []


@pytest.fixture
def page(visit, folder):
    return visit(folder)


def choose(page, text):
    page.get_by_label("Find an item").fill(text)
    return page.locator("#chosen")


def choose_pair(page, first, second):
    page.fill("#first input", first)
    page.fill("#second input", second)
    return page.locator("#verdict")


def test_the_report_states_the_facts_in_users_own_text_and_no_platform_id(page, folder):
    assert page.inner_text("h1") == page.inner_text("#chosen bdi") == HOSTILE
    assert "$0.20" in page.inner_text("#cost")
    assert "1 of 2 raters flagged" in page.inner_text("#raters")
    assert "Target" in page.text_content("#learning svg")
    source = (folder / "report.html").read_text("utf-8")
    assert WORKER not in source
    assert "hush" not in source


def test_any_pair_gives_its_distance_interval_and_answers(page, folder):
    table = {(row["a"], row["b"]): row for row in read_rows(folder / "distances.csv")}

    def figures(a, b):
        row = {name: float(table[a, b][name]) for name in ("distance", "low", "high")}
        return "{distance:.2f} 90% interval {low:.2f} to {high:.2f}".format_map(row)

    told = read_rows(folder / "answers.csv")
    usual = next(row["rating"] for row in told if (row["a"], row["b"]) == ("11", "12"))
    verdict = choose_pair(page, "Thing 12", "Thing 11")
    expect(verdict).to_contain_text(figures("11", "12"))
    expect(verdict).to_contain_text(f"3 answers: 1.5, {usual} (×2).")  # noqa: RUF001
    expect(choose_pair(page, "Thing 11", "Thing 13")).to_contain_text("has no answer")

    side = page.locator(".heat").bounding_box()["width"]
    page.locator(".heat").click(position={"x": side * 40.5 / 45, "y": side * 2.5 / 45})
    saved = read_results(folder)
    order = [saved.item_ids[at] for at in saved.structure.order]
    for column in (40, 39):
        expect(verdict).to_contain_text(
            figures(*sorted([order[2], order[column]], key=saved.item_ids.index))
        )
        expect(verdict.locator(".id").last).to_have_text(order[column])
        page.keyboard.press("ArrowLeft")


def test_a_large_report_holds_the_answered_pairs_and_says_where_the_rest_are(visit, monkeypatch):
    monkeypatch.setattr(lookup, "MOST_SQUARED", 3)
    whole = results_for([f"i{number}" for number in range(21)], workers=["ann"])
    rows = [row for row in whole.estimate.told.rows() if row[1:3] != ("i0", "i1")]
    results = results_from(rows, whole.items, "tri-exp")
    monkeypatch.setattr("pairgauge.results.report.page.LISTED", 0)
    write_results(Path("out"), results)
    page = visit("out")
    expect(choose_pair(page, "i0", "i1")).to_contain_text("the page omits it")
    expect(choose_pair(page, "i7", "i20")).to_contain_text(f"{results.estimate.matrix[7, 20]:.2f}")


def test_clusters_are_numbered_and_whole_and_leave_out_the_unrated(page, folder):
    numbers = read_results(folder).clusters()
    assert numbers["45"] == 0
    for number in (1, 2, 3):
        listed = page.locator("#clusters details", has_text=f"Cluster {number}").locator(".id")
        assert sorted(listed.all_inner_texts()) == sorted(numbers.index[numbers == number])
        assert listed.count() == 15
    page.locator("#unrated").get_by_role("button", name="Forgotten").click()
    expect(page.locator("#chosen")).to_contain_text("in no answer")
    expect(page.locator("#nearest")).to_be_hidden()
    assert len(set(map(cluster_colour, range(41)))) == 41


def test_names_stand_in_full_and_are_found_by_id_and_without_accents(page):
    for query in ("lodz CREME", "sku-5"):
        choose(page, "Teal")
        expect(choose(page, query).locator("bdi").first).to_have_text(LONG)
    marks = [choose(page, name).locator("i").get_attribute("style") for name in ("Teal", "#bad")]
    assert "rgb(0, 128, 128)" in marks[0]
    assert "rgb(187, 170, 221)" not in marks[1]


def test_pictures_are_whole_and_enlarge_and_sounds_and_clips_play(page):
    choose(page, "Picture").get_by_title("Enlarge").click()
    enlarged = page.locator("dialog img")
    expect(enlarged).to_have_js_property("naturalWidth", 400)
    assert enlarged.bounding_box()["width"] == pytest.approx(4 * enlarged.bounding_box()["height"])
    page.keyboard.press("Escape")
    deep = choose(page, "Deep").locator(".picture img").get_attribute("src")
    shades = np.asarray(Image.open(io.BytesIO(base64.b64decode(deep.partition(",")[2]))))[4, :, 0]
    np.testing.assert_allclose(shades, np.arange(0, 256, 4), atol=8)
    for name, tag in (("Tone", "audio"), ("Film", "video")):
        assert (
            choose(page, name).locator(tag).evaluate("m => m.play().then(() => m.duration)") > 0.5
        )
    expect(choose(page, "Broken")).to_contain_text("could not include the picture")
    expect(choose(page, "Remote").get_by_role("link")).to_have_attribute("href", re.compile("png"))


def test_clips_beyond_the_limit_are_left_out(folder, monkeypatch):
    tone = folder / "tone.wav"
    monkeypatch.setattr(media, "CLIP_BYTES", 1.5 * tone.stat().st_size)
    found = media.embedded([Item("a", audio=str(tone))] * 2, lambda name: Path(name).read_bytes())
    assert [bool(each[0]["source"]) for each in found] == [True, False]


def test_the_figures_are_labelled_and_can_be_saved_from_the_page(page, folder):
    for button in page.locator("[data-figure]").all():
        with page.expect_download() as saving:
            button.click()
        figure = (folder / saving.value.suggested_filename).read_text("utf-8")
        assert saving.value.path().read_text("utf-8") == figure
        assert ">Thing 44<" in figure
        assert "&lt;/script&gt;" in figure
        assert "Forgotten" not in figure
    assert len(list(folder.glob("*.svg"))) == page.locator("[data-figure]").count() == 3


def test_the_keyboard_moves_over_the_map_and_keeps_its_focus(page):
    choose(page, "Thing 21")
    near = page.locator("#nearest [data-item]")
    assert [int(button.get_attribute("data-item")) % 3 for button in near.all()] == [0] * 5
    name = near.nth(2).locator("bdi").first.inner_text()
    near.nth(2).press("Enter")
    assert page.inner_text("#chosen bdi") == name
    expect(near.nth(2)).to_be_focused()
    visited = set()
    for key in ("ArrowLeft", "ArrowRight", "ArrowUp", "ArrowDown"):
        page.locator("canvas").press(key)
        visited.add(page.inner_text("#chosen bdi"))
    assert len(visited) > 1


def test_zooming_stays_where_the_map_was_dragged(page):
    data = json.loads(page.text_content("script[type='application/json']"))
    page.get_by_role("button", name="Distances").click()
    assert "stress" in page.inner_text("#map")
    choose(page, "Thing 21")
    zoom_in, canvas = page.get_by_label("Zoom in"), page.locator("canvas")
    canvas.press("+")
    canvas.press("+")
    canvas.press("+")
    canvas.scroll_into_view_if_needed()
    box, (x, y) = canvas.bounding_box(), data["views"]["Distances"][22]
    centre = np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])
    shift = 8 * np.array([(50 - x) * box["width"], (50 - y) * box["height"]]) / 100
    for _ in range(12):
        page.mouse.move(*centre)
        page.mouse.down()
        page.mouse.move(*(centre + shift / 12))
        page.mouse.up()
    zoom_in.click()
    page.evaluate("new Promise(requestAnimationFrame)")
    canvas.click()
    assert page.inner_text("#chosen bdi") == "Thing 22"


def test_the_report_fits_320_pixels_and_passes_axe(visit, folder):
    page = visit(folder, 320)
    choose(page, "lodz")
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    assert Axe().run(page).response["violations"] == []


def resolve(answers):
    """Records 0 to 2 are one thing, and 3 and 4 another."""
    study = Study([f"r{number}" for number in range(7)], kind="same")
    study.tell([(worker, f"r{a}", f"r{b}", same) for worker, a, b, same in answers])
    fields = [(("name", name), ("phone", "")) for name in ["Zoë"] * 3 + ["Al"] * 2 + ["Bo", "Cy"]]
    study.estimate().save(
        "out", [Item(i, fields=f) for i, f in zip(study.item_ids, fields, strict=True)]
    )
    return "out"


def test_entity_resolution_lists_merges_doubts_and_whether_it_settled(visit):
    truth = [0, 0, 0, 1, 1, 2, 3]
    answers = [
        (w, a, b, truth[a] == truth[b]) for w in "rstuvw" for a in range(7) for b in range(a)
    ]
    page = visit(resolve([*answers, ("x", 3, 4, False)]), 320)
    expect(page.locator("#settled")).to_contain_text("has settled")
    assert page.locator("#merged .id").all_text_contents() == ["r0", "r1", "r2"]
    assert page.locator("#doubtful .id").all_text_contents() == ["r3", "r4"]
    assert "6 same, 1 different" in page.text_content("#doubtful")
    assert page.locator("#singles .id").all_text_contents() == ["r5", "r6"]
    assert "resolved into 4 entities" in page.inner_text("#methods")
    expect(choose_pair(page, "r3", "r4")).to_contain_text("7 answers: same (×6), different.")  # noqa: RUF001
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    assert Axe().run(page).response["violations"] == []
    page.fill("#filter", "zoe")
    expect(page.locator(".entity:visible")).to_have_count(1)

    page = visit(resolve([(worker, 0, 1, True) for worker in "uvw"]))
    expect(page.locator("#settled")).to_contain_text(
        re.compile("not settled.*much lower", re.DOTALL)
    )
    assert "entities so far" in page.inner_text(".tiles")
    assert "%" not in page.inner_text("#singles")
    assert not list(Path("out").glob("*.svg"))


@pytest.mark.filterwarnings("error", "ignore::ResourceWarning")
@pytest.mark.parametrize("estimator", ["latent", "tri-exp", "tri-exp-er"])
def test_with_no_answers_nothing_is_drawn_or_grouped(visit, estimator):
    Study(range(20), (-5, 5), "different", estimator=estimator).estimate().save("out")
    page = visit("out")
    assert page.locator("h2").first.inner_text() == "Nothing to show yet"
    assert page.locator("canvas, #clusters, #entities").count() == 0
    assert "nan" not in page.inner_text("body").lower()


def test_pictures_carry_no_metadata():
    Path("photo.jpg").write_bytes(tagged_picture("JPEG"))
    [[found]] = media.embedded([Item("a", image="photo.jpg")], lambda name: Path(name).read_bytes())
    picture = base64.b64decode(found["source"].partition(",")[2])
    assert SECRET not in picture
    assert Image.open(io.BytesIO(picture)).size == (32, 48)
