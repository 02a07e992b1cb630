"""A participant's whole way on a panel, and the records that it leaves."""

import html
import re
import shutil
from datetime import UTC, datetime
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from pairgauge import InputError
from pairgauge.campaign.ledger.participation import responses, trials
from pairgauge.campaign.ledger.visits import visits
from pairgauge.campaign.records.withdrawal import withdraw
from pairgauge.campaign.setup.enrolment import differences
from pairgauge.campaign.setup.spec import CampaignSpec
from pairgauge_tasks.platforms import platform_type
from tests.support.campaigns import read_rows, write_campaign, write_rows
from tests.support.media import picture
from tests.support.page import PageRater, hosted, is_thanks, join_url

QUESTION = {"prompt": "How different?", "scale": {"min": 0, "max": 10, "high": "different"}}
SURVEY = [
    {"name": "age", "ask": "Your age?", "min": 18, "max": 120, "required": True},
    {"name": "hand", "ask": "Which hand?", "choices": ["Left", "Right"]},
    {"name": "job", "ask": "Your job?"},
]
SONA = {
    "kind": "panel",
    "link_parameters": ["id", "source"],
    "redirect": "https://sona.example/credit?token=t&survey_code={id}",
}


def study(folder, question=None, **settings):
    question = QUESTION | (question or {})
    return hosted(folder, n_items=10, estimator="tri-exp", question=question, **settings)


def hidden(page):
    """The hidden fields that a browser would send from this page."""
    return dict(re.findall(r'<input type="hidden" name="(\w+)" value="(.*?)">', page.text))


def link_to(page, text):
    return html.unescape(re.search(rf'href="([^"]*)"[^>]*>{text}', page.text)[1])


def test_every_trial_is_exported_and_only_ordinary_answers_count(tmp_path):
    gold = [{"a": "p0", "b": "p7", "rating": 7}]
    screening = {"gold": gold, "gold_per_task": 1, "identical_per_task": 1, "repeats_per_task": 1}
    practice = {"practice": [["p1", "p2"], ["p5", "p3"]]}
    with study(tmp_path, practice, raters={"screening": screening}) as driver:
        rater = driver.rater()
        page = rater.start()
        keys = re.findall(r'name="seconds_(\w+)"', page.text)
        fields = hidden(page)
        for number, key in enumerate(keys):
            _, left, right = map(int, key.lstrip("p").split("_"))
            given = {"rating": abs(left - right), "seconds": 1.5, "at": 1_800_000_000.25 + number}
            fields |= {f"{part}_{key}": value for part, value in given.items()}
        assert is_thanks(rater.submit(fields))
        rows = driver.exported("trials.csv")

        shown = [[f"p{at}" for at in key.split("_")[1:]] for key in keys]
        assert [[row["first"], row["second"]] for row in rows] == shown
        assert [int(row["position"]) for row in rows] == list(range(1, 13))
        assert [sorted(pair) for pair in shown[:2]] == [["p1", "p2"], ["p3", "p5"]]
        assert rows[1]["answered_at"] == "2027-01-15T08:00:01.250Z"
        outcomes = {(row["role"], row["counted"], row["passed"]) for row in rows}
        assert outcomes >= {
            ("practice", "false", ""),
            ("ordinary", "true", ""),
            ("gold", "true", "true"),
            ("identical", "false", "true"),
            ("repeat", "false", "true"),
        }
        counted = [row for row in rows if row["counted"] == "true"]
        assert len(counted) == len(read_rows(driver.out / "answers.csv")) <= 8
        assert {row["worker"] for row in rows} == {"rater-0001"}
        assert "Practice" not in rater.start().text


def test_the_survey_is_checked_asked_once_and_kept_private(tmp_path):
    with study(tmp_path, {"survey": SURVEY, "comment": True}) as driver:
        rater = driver.rater("Ada")
        fields = hidden(rater.start()) | rater.answers() | {"comment": "=1+1 <b>\x00"}
        for wrong in ({}, {"survey_age": "17"}, {"survey_age": "30", "survey_hand": "Third"}):
            sent_back = rater.submit(fields | wrong)
            assert (sent_back.status_code, "=1+1 &lt;b&gt;" in sent_back.text) == (422, True)
        assert is_thanks(rater.submit(fields | {"survey_age": "\u0663\u0660\u066b\u0665"}))

        driver.change(question={"survey": [*SURVEY, {"name": "town", "ask": "Your town?"}]})
        second = rater.start()
        assert ("Your town?" in second.text, "Which hand?" in second.text) == (True, False)
        assert is_thanks(rater.submit(rater.answers() | {"survey_town": "Ely", "survey_age": "99"}))
        assert "About you" not in rater.start().text

        [person] = driver.exported("participants/survey.csv")
        assert person == {
            "worker": "rater-0001",
            "age": "30.5",
            "hand": "",
            "job": "",
            "town": "Ely",
        }
        [comment] = read_rows(driver.out / "participants/comments.csv")
        assert comment["comment"] == "'=1+1 <b>\ufffd"
        assert {file.stat().st_mode & 0o077 for file in driver.out.glob("participants/*")} == {0}

        with driver.campaign.write() as connection:
            withdraw(connection, driver.campaign, [row.external_id for row in driver.rows(visits)])
        assert driver.rows(responses) == driver.rows(trials) == driver.exported("trials.csv") == []
        assert not list(driver.out.glob("participants/*"))


def test_consent_is_recorded_with_the_wording_that_was_shown(tmp_path):
    with study(tmp_path, {"consent": "The first text."}) as driver:
        began = datetime.now(UTC).replace(microsecond=0)
        ada, ben = driver.rater("Ada"), driver.rater("Ben")
        assert ada.work()
        assert "/task/" in ada.http.post(ada.url).url.path  # She is not asked twice.
        ada.start()
        assert is_thanks(ada.submit())
        stale = hidden(ben.open()) | {"consent": "yes", "name": "Ben"}

        driver.change(question={"consent": "Der zweite Text.", "language": "de"})
        for rater, form in ((ada, {}), (ben, stale)):
            refused = rater.http.post(rater.url, data=form)
            assert (refused.status_code, "Der zweite Text." in refused.text) == (422, True)
            assert rater.start().status_code == 200

        agreed = driver.exported("participants/consents.csv")
        texts = read_rows(driver.out / "participants/consent-wordings.csv")
        texts = {row["wording"]: row["text"] for row in texts}
        first = "The first text.\n\nI have read this, and I agree to take part."
        second = "Der zweite Text.\n\nIch habe dies gelesen und willige in die Teilnahme ein."
        assert [
            (row["worker"].split()[1], row["rater"], texts[row["wording"]]) for row in agreed
        ] == [
            ("Ada", "rater-0001", first),
            ("Ada", "rater-0001", second),
            ("Ben", "", second),
        ]
        assert all(began <= datetime.fromisoformat(row["agreed_at"]) for row in agreed)


def test_a_links_parameters_are_recorded_and_go_back_with_the_redirect(tmp_path):
    by_browser = SONA | {"person_parameter": "none"}
    with study(tmp_path, {"debrief": "It was about **dots**."}, platform=by_browser) as driver:
        url = join_url(driver.campaign)
        assert "not complete" in PageRater(url).start().text
        assert PageRater(f"{url}?id={'1' * 501}").start().status_code == 404
        rater = PageRater(f"{url}?id=7%26x%3D%22&other=1")
        assert "dots" not in rater.start().text
        thanks = rater.submit()
        back = "https://sona.example/credit?token=t&survey_code=7%26x%3D%22"
        assert link_to(thanks, "Finish the study") == back
        assert re.search(r"<details>.*<strong>dots", thanks.text, re.DOTALL)

        rater.url = thanks.url.join(html.unescape(re.search(r'action="(.*?)"', thanks.text)[1]))
        rater.start()
        assert link_to(rater.submit(), "Finish the study") == back
        rater.url = f"{url}?id=8&source=poster"  # The next student, on the same computer.
        assert rater.work()
        assert [
            (row["rater"], row["id"], row["source"])
            for row in driver.exported("participants/link-parameters.csv")
        ] == [("rater-0001", '7&x="', ""), ("rater-0002", "8", "poster")]


@pytest.mark.parametrize("keys", [{}, {"person_parameter": "id", "redirect": "https://a.example/"}])
def test_one_id_is_one_person_in_any_browser(tmp_path, keys):
    platform = SONA | keys
    with study(tmp_path, platform=platform, raters={"max_tasks": 1}) as driver:
        url = join_url(driver.campaign)
        assert "not complete" in PageRater(url).start().text
        assert 'name="name"' not in PageRater(f"{url}?id=7").open().text
        links = ["id=7", "id=7&source=poster", "id=8"]
        assert [PageRater(f"{url}?{link}").work() for link in links] == [True, False, True]


def test_a_volunteer_gets_a_code_and_can_return_to_the_debrief(tmp_path):
    settings = {"pay": {"pairs_per_task": 5}, "raters": {"max_tasks": 1}}
    with study(tmp_path, {"debrief": "It was about dots."}, **settings) as driver:
        rater = driver.rater()
        task = rater.start()
        keep = f'keep this code: <b class="code">{driver.rows(visits)[0].person}<'
        thanks = rater.submit()
        assert [keep in task.text, keep in thanks.text, "<details>" in thanks.text] == [1, 1, 0]
        done = rater.open()
        assert "about dots" in rater.http.get(done.url.join(link_to(done, "Back to"))).text


def test_a_newcomer_is_told_to_wait_only_if_a_place_can_come_free(tmp_path):
    with study(tmp_path, budget={"raters": 1}) as driver:
        first = driver.rater()
        first.start()
        assert "may come free" in driver.rater().open().text
        first.submit()
        assert "all the people it needs" in driver.rater().open().text


def test_the_first_page_promises_as_many_pairs_as_there_are(tmp_path):
    with hosted(tmp_path, n_items=4, estimator="tri-exp") as driver:
        rater = driver.rater()
        assert "You will see 6 pairs." in rater.open().text
        rater.start()
        assert len(rater.pairs) == 6


@pytest.mark.parametrize("items", ["photos", "photos.csv"])
def test_a_campaign_goes_on_when_its_media_has_been_deleted(tmp_path, items):
    (tmp_path / "photos").mkdir()
    for n in range(3):
        (tmp_path / f"photos/{n}.png").write_bytes(picture(seed=n))
    rows = [("id", "image"), *((n, f"photos/{n}.png") for n in range(3))]
    write_rows(tmp_path / "photos.csv", rows)
    with study(tmp_path, items=items, crowd=None) as driver:
        shutil.rmtree(tmp_path / "photos")

        def changes():
            spec = CampaignSpec.read(driver.path, platform_type, driver.campaign.items)
            return differences(driver.campaign, spec)

        assert changes() == []
        if items == "photos.csv":
            (tmp_path / "new.png").write_bytes(picture(seed=9))
            write_rows(tmp_path / items, [*rows, (3, "new.png")])
            assert changes() == ["items: 1 added"]
            write_rows(tmp_path / items, [*rows, (3, "gone.png")])
            with pytest.raises(InputError, match="cannot read the image"):
                changes()


@pytest.mark.parametrize(
    ("question", "platform", "message"),
    [
        ({"practice": [["p1", "p99"]]}, {}, "entry 1: .* has no item 'p99'"),
        ({"practice": [["p1"]]}, {}, "the ids of 2 items"),
        ({"practice": ["p1", "p2"]}, {}, r"line \d+: question.practice: give a number"),
        ({"practice": 21}, {}, "up to 20"),
        ({"survey": [SURVEY[0], SURVEY[0]]}, {}, "'age' is taken"),
        ({"survey": [SURVEY[2] | {"name": "Worker"}]}, {}, "'worker' is taken"),
        ({"survey": [SURVEY[1] | {"choices": ["A", "A"]}]}, {}, "all different"),
        ({"survey": [SURVEY[1] | {"max": 3}]}, {}, "takes no min or max"),
        ({"survey": [SURVEY[2] | {"requird": True}]}, {}, "Did you mean 'required'"),
        ({}, {"redirect": "https://a.example/?x={id}"}, "Add id to link_parameters"),
        ({}, SONA | {"redirect": "https://{id}/"}, "host in full"),
        ({}, SONA | {"redirect": "https://a.example/{source}"}, "person_parameter: source. If"),
        ({}, {"person_parameter": "id"}, "Add id to link_parameters"),
        ({}, {"redirect": "javascript:alert(1)"}, "platform.redirect"),
    ],
)
def test_settings_that_could_not_work_are_refused(question, platform, message):
    path = write_campaign(".", question=QUESTION | question, platform={"kind": "panel", **platform})
    with pytest.raises(InputError, match=message):
        CampaignSpec.read(path, platform_type)


def test_the_guides_settings_are_valid():
    guides = ("docs/guides/participants.md", "docs/reference/languages.md")
    text = "".join((Path(__file__).parents[3] / page).read_text() for page in guides)
    write_rows("birds.csv", [["id"], ["robin"], ["wren"], ["ostrich"]])
    Path("swedish.po").write_text('msgid "Next"\nmsgstr "Vidare"\n')
    for block in re.findall(r"```yaml\n(.*?)```", text, flags=re.DOTALL):
        settings = YAML(typ="safe").load(block)
        settings["question"] = QUESTION | settings.get("question", {})
        path = write_campaign(
            ".", items="birds.csv", crowd=None, **{"platform": "panel", **settings}
        )
        assert CampaignSpec.read(path, platform_type).most_answers == 100


def test_an_invitee_who_has_been_removed_can_finish_but_is_offered_no_more(tmp_path):
    with study(tmp_path, platform={"kind": "panel", "invitations": ["Ada", "Ben"]}) as driver:
        ada, ben = (PageRater(row["link"]) for row in read_rows(driver.out / "invitations.csv"))
        ada.start()
        ben.start()
        driver.change(platform={"invitations": ["Ben"]})
        pages = [ada.submit(), ben.submit()]
        assert [(is_thanks(p), "Rate more" in p.text) for p in pages] == [(1, 0), (1, 1)]
