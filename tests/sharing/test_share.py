"""A shared folder holds no identity, link, secret or free text, and gives the matrix again."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

from pairgauge.campaign.ledger.platforms import page_state
from pairgauge.campaign.ledger.visits import visits
from pairgauge.campaign.records import control
from pairgauge_tasks.hosting import host_page
from tests.support.campaigns import read_rows, write_campaign, write_rows
from tests.support.command_line import pairgauge
from tests.support.page import Hosted, PageRater, is_thanks
from tests.support.traces import found, traces

IDS = ["007", "NA", "=1+1", "https://files.example/a.png?sig=s1gnature", "p4", "p5", "p6", "p7"]
INVITED = ["Ada Lovelace", "Grace Hopper", "Emmy Noether", "Never Came"]
TYPED = {"survey_job": "lepidopterist", "survey_phone": "5551234567", "comment": "myneighbour"}
QUESTION = {
    "prompt": "How different?",
    "scale": {"min": 0, "max": 10, "high": "similar"},
    "instructions": "See [this](https://lab.example/secret-page), or ask pi@lab.example.",
    "consent": "Ring Dr Principal on 0123 456.",
    "debrief": "Dr Principal thanks you.",
    "allow_range": True,
    "comment": True,
    "survey": [
        {"name": "job", "ask": "Your job?"},
        {"name": "phone", "ask": "Your number?", "type": "number"},
        {"name": "age", "ask": "Your age?", "min": 18},
        {"name": "hand", "ask": "Which | hand?", "choices": ["Left", "Right"]},
    ],
}
PLATFORM = {
    "kind": "panel",
    "invitations": INVITED,
    "link_parameters": ["id"],
    "redirect": "https://sona.example/credit?token=cr3dittoken&code={id}",
}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """A panel with every kind of secret, imported ratings, features, checks and an exclusion."""
    folder = tmp_path_factory.mktemp("home-of-the-owner")
    path = write_campaign(
        folder,
        question=QUESTION,
        platform=PLATFORM,
        crowd=None,
        ratings="earlier.csv",
        features="owners-features.csv",
        raters={"screening": {"identical_per_task": 1, "repeats_per_task": 1}},
        pay={"per_task": 0.30, "pairs_per_task": 6},
        seed=7,
    )
    write_rows(
        folder / "items.csv", [("id", "label"), *((i, f"Item {n}") for n, i in enumerate(IDS))]
    )
    write_rows(folder / "owners-features.csv", [("id", "x"), *((i, n) for n, i in enumerate(IDS))])
    earlier = [("Imported Ida", IDS[n], IDS[n + 1], n + 0.1234567891234) for n in range(4)]
    write_rows(folder / "earlier.csv", [("worker", "a", "b", "rating"), *earlier])
    driver = Hosted(path)
    with host_page(driver.campaign):
        for number, row in enumerate(read_rows(driver.out / "invitations.csv")[:3]):
            rater = PageRater(f"{row['link']}?id=sona77123", rate=lambda a, b: 10 - abs(a - b))
            rater.start()
            survey = {"survey_age": 30 + number, "survey_hand": "Left"}
            assert is_thanks(rater.submit(rater.answers() | TYPED | survey))
            driver.step("collect")
            if number == 0:
                driver.step("plan")
    control.pause(driver.campaign)
    driver.command = lambda *given, **options: pairgauge(
        given[0], path, "--out", driver.out, *given[1:], **options
    )
    driver.command("exclude", "Emmy Noether")
    driver.command("export", "--share", "--to", folder / "shared")
    driver.shared = folder / "shared"
    yield driver
    driver.ledger.close()


def test_the_folder_holds_no_identity_link_secret_or_free_text(study):
    [site] = study.rows(page_state.table)
    links = [row["link"].rpartition("/")[2] for row in read_rows(study.out / "invitations.csv")]
    private = {
        *(*INVITED, "Imported Ida", "sona77123", "visit-", *TYPED.values(), "Dr Principal"),
        *("cr3dittoken", "s1gnature", "secret-page", "pi@lab", "://", "127.0.0.1"),
        *("home-of-the-owner", "owners-features", site.link, site.secret, study.campaign.key),
        *(*links, *(visit.token for visit in study.rows(visits))),
    }
    assert found(study.out, *private) == private  # So the search would find each.
    assert traces(study.shared, *private) == set()
    text = "".join(file.read_text() for file in study.shared.glob("*.csv"))
    assert not re.search(r"\d{4}-\d\d-\d\d", text)
    assert read_rows(study.shared / "survey.csv")[0] == {
        "worker": "rater-0002",
        "age": "30",
        "hand": "Left",
    }


def test_the_codebooks_command_gives_the_campaigns_matrix(study, monkeypatch):
    shutil.copytree(study.shared, "elsewhere")
    monkeypatch.chdir("elsewhere")
    book = Path("codebook.md").read_text()
    pairgauge(*shlex.split(re.search(r"```sh\npairgauge (.*)\n", book)[1]))
    assert Path("../reproduced/matrix.csv").read_bytes() == Path("matrix.csv").read_bytes()

    own = study.context.study_cache.study().estimate().matrix
    shared = [[float(cell) for cell in list(row.values())[1:]] for row in read_rows("matrix.csv")]
    assert shared == own.round(6).tolist()
    assert len({row["round"] for row in read_rows("answers.csv")}) > 1
    assert json.loads(Path("../reproduced/summary.json").read_text())["seed"] == 7
    for file in Path().iterdir():
        assert f"### {file.name}\n" in book
    for name in ("answers", "trials", "checks", "survey", "distances"):
        section = book.split(f"### {name}.csv")[1].split("###")[0]
        assert re.findall(r"^\| `(\w+)`", section, re.M) == list(read_rows(f"{name}.csv")[0])
        assert "estimator's model" not in section


def test_options_still_apply_and_a_damaged_folder_is_named(study):
    shutil.copytree(study.shared, "copy")
    pairgauge("estimate", "copy/answers.csv", "--estimator", "bl-random", "--out", "other")
    assert json.loads(Path("other/summary.json").read_text())["estimator"] == "bl-random"
    plain = ["--scale", 0, 10, "--high", "similar", "--estimator", "bl-random", "--buckets", 3]
    assert "Repeated" not in pairgauge("estimate", "copy", *plain, "--out", "other").output
    assert "overwrite" in pairgauge("estimate", "copy", "--out", "copy", expect=2).errors
    Path("copy/checks.csv").unlink()
    assert "checks.csv is missing" in pairgauge("estimate", "copy", "--out", "x", expect=2).errors


def test_free_text_is_asked_for_and_no_other_folder_is_mixed_in(study, monkeypatch):
    assert "holds" in study.command("export", "--share", "--to", study.out, expect=2).errors
    inside = study.command("export", "--share", "--to", study.out / "shared", expect=2)
    assert "outside the results" in inside.errors
    assert "needs --to" in study.command("export", "--share", expect=2).errors
    study.command("export", "--share", "--free-text", "--to", "open")
    assert found("open", *TYPED.values(), *INVITED, "://") == set(TYPED.values())
    study.command("export", "--share", "--to", "open")
    assert traces("open", *TYPED.values()) == set()
