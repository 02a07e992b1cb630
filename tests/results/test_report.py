import base64
import io
import re
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

from pairgauge import Study
from pairgauge.items import Item
from pairgauge.results.folder import write_results
from tests.support.media import SECRET, tagged_picture
from tests.support.results import results_for

HOSTILE = "</script><img src=x onerror=alert(1)> $\\frac{$ 猫"
WORKER = "A3PLATFORMID"


@pytest.fixture(scope="module")
def campaign(tmp_path_factory):
    folder = tmp_path_factory.mktemp("campaign")
    Image.new("RGB", (400, 300), "red").save(folder / "red.png")
    (folder / "broken.png").write_text("no picture")
    items = [
        Item("0", HOSTILE),
        Item("1", "Picture", image=str(folder / "red.png")),
        Item("2", "Broken", image=str(folder / "broken.png")),
        Item("3", "Remote", image="http://127.0.0.1:9/remote.png"),
        Item("4", "Teal", color="#008080"),
        *(Item(str(number), f"Thing {number}") for number in range(5, 24)),
    ]
    results = results_for(items, workers=(WORKER, "second"))
    summary = {"platform": "sandbox", "simulated": True, "currency": "$", "spent": "1.20"}
    rounds = {"round": [0, 1, 2], "answers": [0, 200, 552], "spent": [0, 0.4, 1.2]}
    errors = {"forecast_error": [None, None, 0.02], "forecast_expected": [None, None, 0.03]}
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
    return folder / "report.html"


@pytest.fixture
def page(browser, campaign):
    """The report, which must ask for nothing else and raise no error."""
    page, trouble = browser.new_page(), []
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("console", lambda message: trouble.append(message.text))
    page.on("request", lambda r: r.url.startswith(("data:", "file:")) or trouble.append(r.url))
    page.goto(campaign.as_uri())
    yield page
    page.close()
    assert trouble == []


def test_the_report_states_the_facts_and_no_platform_id(page, campaign):
    text = page.inner_text("body")
    assert "Simulated raters" in text
    assert "552 ratings of pairs of 24 items, given by 2 simulated raters" in text
    assert "$0.20" in page.inner_text("#cost")
    assert "1 of 2 raters flagged" in text
    assert "Target" in page.text_content("#learning svg")
    assert page.locator(".clustered img").evaluate("image => image.naturalWidth") == 24
    assert WORKER not in campaign.read_text()
    assert campaign.stat().st_size < 100_000


def test_users_text_stays_text(page):
    assert page.inner_text("h1") == page.inner_text("#neighbours h3") == HOSTILE
    assert page.locator("img").count() == 1


def test_items_are_drawn_with_their_own_pictures_and_colours(page):
    def background(name):
        return page.get_by_title(name).evaluate("mark => getComputedStyle(mark).background")

    assert "data:image/webp" in background("Picture")
    assert "rgb(0, 128, 128)" in background("Teal")
    assert "url" not in background("Broken") + background("Remote")


def test_searching_and_clicking_show_an_items_neighbours(page):
    page.fill("#neighbours input", "thing 9")
    assert page.inner_text("#neighbours h3") == "Thing 9"
    near = page.locator(".plane .near").evaluate_all("marks => marks.map(m => m.classList[0])")
    assert [int(name[1:]) % 3 for name in near] == [0] * 5
    nearest = page.locator("#neighbours td button").last
    name = nearest.inner_text()
    nearest.click()
    assert page.inner_text("#neighbours h3") == name


def test_the_map_zooms_and_changes_view(page):
    place, width = (
        page.get_by_title("Teal").get_attribute("style"),
        page.locator(".plane").bounding_box()["width"],
    )
    page.get_by_role("button", name="Distances").click()
    page.get_by_label("Zoom in").click()
    assert "stress" in page.inner_text("#map")
    assert page.get_by_title("Teal").get_attribute("style").replace(" ", "").rstrip(";") != place
    assert page.locator(".plane").bounding_box()["width"] > 1.9 * width


def test_the_report_fits_a_phone(page):
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


@pytest.mark.filterwarnings("error", "ignore::ResourceWarning")
@pytest.mark.parametrize("estimator", ["tri-exp", "tri-exp-er"])
@pytest.mark.parametrize("answers", [0, 1])
def test_a_report_can_be_written_before_much_is_known(estimator, answers):
    results = results_for([f"i{number}" for number in range(20)])
    study = Study(results.estimate.item_ids, (-5, 5), "different", estimator=estimator)
    study.tell(results.answers[:answers])
    early = replace(results, estimate=study.estimate(), answers=results.answers[:answers])
    write_results(Path("out"), early)
    assert "NaN" not in Path("out/report.html").read_text()


def test_records_are_named_by_id_and_fields_and_pictures_carry_no_metadata(tmp_path):
    Path("photo.jpg").write_bytes(tagged_picture("JPEG"))
    fields = (("name", "John Smith"), ("phone", ""), ("city", "Hull"))
    items = [Item(f"r{n}", "John Smith", image="photo.jpg", fields=fields) for n in range(4)]
    write_results(tmp_path, results_for(items))
    report = Path("report.html").read_text("utf-8")
    assert "r3: John Smith, Hull" in report
    thumbnail = base64.b64decode(re.search(r"data:image/webp;base64,([\w+/=]+)", report)[1])
    assert SECRET not in thumbnail
    assert Image.open(io.BytesIO(thumbnail)).size == (32, 48)
