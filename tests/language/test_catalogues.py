"""Every word on a rater's screen is in the catalogues, and a researcher can replace each."""

import html
import re
from pathlib import Path

import pytest
from babel.messages.extract import DEFAULT_KEYWORDS, extract_from_dir
from babel.messages.frontend import parse_keywords, parse_mapping_cfg
from babel.messages.pofile import read_po

from pairgauge import InputError
from pairgauge.campaign.config.question import Question
from pairgauge.campaign.setup.spec import CampaignSpec
from pairgauge.language import PLACEHOLDER
from pairgauge.language.catalogues import FOLDER, messages
from pairgauge.language.words import Words
from pairgauge_tasks.page import notices, phrases
from pairgauge_tasks.page.hit import hit_page
from pairgauge_tasks.page.platform import Farewell, Greeting, Rater
from pairgauge_tasks.page.screens import Screens
from pairgauge_tasks.platforms import platform_type
from tests.support.campaigns import write_campaign, write_rows

ROOT = Path(__file__).parents[2]
QUESTION = {"prompt": "?", "scale": {"min": 0, "max": 1, "step": 0.5, "high": "different"}}
SWEDISH = """msgid "Next"
msgstr "Nästa"

msgid "{count} task saved."
msgid_plural "{count} tasks saved."
msgstr[0] "{count} uppgift sparad."
msgstr[1] "{count} uppgifter sparade."

#, fuzzy
msgid "Back"
msgstr "Rygg"
"""


def read_spec(**question):
    rows = [("id", "image", "color"), *((n, f"http://127.0.0.1:9/{n}", "red") for n in range(3))]
    write_rows("links.csv", rows)
    path = write_campaign(".", items="links.csv", crowd=None, question=QUESTION | question)
    return CampaignSpec.read(path, platform_type)


def every_screen(spec):
    screens, pairs = Screens(spec.config, spec.items, "$", str), [(0, 1)]
    rater = Rater("1", "2", "3", tasks_saved=2, last_saved="4")
    told = [each for each in vars(notices).values() if isinstance(each, notices.Notice)]
    responses = [
        screens.welcome(Greeting(ask_name=True)),
        screens.welcome(Greeting(resume="5"), rater),
        screens.task(pairs, "5", Rater("1", "1", anonymous=True), 0, given={}),
        screens.thanks(Farewell("1", again_url="6", redirect="7"), rater),
        screens.thanks(Farewell("1", "6"), rater, changed=True),
        screens.thanks(Farewell(), None, preview=True),
        *(screens.notice(notice, rater) for notice in told),
    ]
    pages = [response.body.decode() for response in responses]
    return [*pages, hit_page(spec.config, spec.items, pairs, str), phrases.summary(spec.config)]


def what_is_read(page):
    """The text, what a screen reader says, and what the scripts are given to say."""
    page = re.sub(r"<(script|style).*?</\1>", "", page, flags=re.DOTALL)
    spoken = re.findall(r'(?:alt|title|placeholder|aria-label)="(.*?)"', page)
    scripted = re.findall(r'data-(?!draft)[\w-]+="(.*?)"', page)
    return html.unescape(" ".join([re.sub(r"<.*?>", " ", page, flags=re.S), *spoken, *scripted]))


def test_the_list_of_messages_is_current():
    with (FOLDER / "sources.ini").open() as file:
        methods, options = parse_mapping_cfg(file)
    keywords = DEFAULT_KEYWORDS | parse_keywords(["translatable", "text", "plural:1,2"])
    used = {
        found[2]
        for folder in ("orchestrator", "tasks")
        for found in extract_from_dir(ROOT / folder, methods, options, keywords)
    }
    assert used == {message.id for message in messages().values()}, "run `make messages`"


@pytest.mark.parametrize("language", ["de", "fr", "es", "zh", "ja", "ar"])
def test_a_shipped_catalogue_has_every_message_with_its_placeholders(language):
    with (FOLDER / f"{language}.po").open("rb") as file:
        catalogue = read_po(file, abort_invalid=True)
    translated = {each.id: each.string for each in catalogue if each.id and each.string}
    assert translated.keys() == {message.id for message in messages().values()}
    for english, own in translated.items():
        if isinstance(english, tuple):
            assert len(own) == catalogue.num_plurals
            english, own = english[-1], own[-1]
        assert sorted(PLACEHOLDER.findall(own)) == sorted(PLACEHOLDER.findall(english)), english


@pytest.mark.parametrize("widget", ["buttons", "slider"])
def test_no_word_is_left_once_every_message_is_overridden(widget):
    survey = [{"name": "a", "ask": "?", "choices": ["1", "2"]}, {"name": "b", "ask": "?", "min": 0}]
    parts = {"sound_check": True, "practice": 1, "comment": True, "allow_range": True}
    texts = dict.fromkeys(["consent", "debrief"], "!")
    words = {english: "<'&\">" + "".join(re.findall(r"\{\w+\}", english)) for english in messages()}
    spec = read_spec(words=words, survey=survey, widget=widget, **parts, **texts)
    for page in every_screen(spec)[:-1]:
        assert "<'" not in page
        assert not re.findall(r"[A-Za-z]{2,}", PLACEHOLDER.sub("", what_is_read(page)))
    assert not re.search("[A-Za-z]", phrases.summary(spec.config))


def test_a_language_brings_its_direction_plurals_and_decimal_mark():
    arabic, german = (every_screen(read_spec(language=tag)) for tag in ("ar", "de-AT"))
    assert '<html lang="ar" dir="rtl">' in arabic[0]
    assert "حُفظت مهمتان" in arabic[1]  # The dual.
    assert "0,30 $" in german[0]
    assert re.search(r'value="0.5"[^>]*><span>0,5<', german[2])
    assert german[-1] == "Sie sehen 10 Paare. Die Frage lautet jedes Mal: ?"


def test_a_researchers_own_labels_are_not_translated():
    scale = QUESTION["scale"] | {"labels": ["Different", "Next"]}
    task = every_screen(read_spec(language="de", scale=scale))[2]
    assert re.findall(r"</bdi> = (\w+)<", task) == ["Different", "Next"]


def test_two_buttons_get_keys_that_suit_their_words():
    widget = Question(prompt="?", kind="same").build_widget()

    def keys(language):
        words = Words(language, {})
        return [(c.key, c.text) for c in widget.translated(words.text, words.number).choices]

    assert keys("de") == [("g", "Gleich"), ("v", "Verschieden")]
    assert keys("zh") == [("1", "相同"), ("2", "不同")]


def test_one_form_of_a_plural_can_be_overridden():
    one, many = "{count} task saved.", "{count} tasks saved."
    both = Words("en", {one: "One block.", many: "{count} blocks."})
    assert [both.plural(one, many, n) for n in (1, 2)] == ["One block.", "2 blocks."]
    french = Words("fr", {one: "Un bloc."})
    assert [french.plural(one, many, n) for n in (1, 2)] == ["Un bloc.", "2 tâches enregistrées."]
    polish = Words("pl", {one: ["a", "b", "c"]})
    assert [polish.plural(one, many, n) for n in (1, 2, 5)] == ["a", "b", "c"]
    assert Words("ar", {many: "{count}!"}).plural(one, many, 11) == "11!"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_catalogue_of_your_own_gives_another_language(encoding):
    Path("sv.po").write_text(SWEDISH, encoding, newline="\r\n")
    if not encoding.startswith("utf-8"):
        with pytest.raises(InputError, match=r"line \d+: question.words: sv.po is not in UTF-8"):
            read_spec(language="sv", words="sv.po")
        return
    spec = read_spec(language="sv", words="sv.po")
    assert re.search(r"\d+ of the page's \d+ messages have no Swedish", str(spec.terms.notes))
    Path("sv.po").unlink()
    _, resumed, task, *_ = every_screen(spec)
    assert "2 uppgifter sparade." in resumed
    assert (">Nästa<" in task, ">Back<" in task) == (True, True)


@pytest.mark.parametrize(
    ("question", "message"),
    [
        ({"language": "xx"}, "not a known language"),
        ({"language": "German"}, r"line \d+: question.language"),
        ({"words": {"Send my answer": "Go"}}, "Did you mean 'Send my answers'"),
        ({"words": {"Continue as {name}": "{nom}"}}, r"no \{nom\}. Its placeholders: \{name\}"),
        ({"words": {"Next": ["a", "b"]}}, "give one text"),
        ({"words": str(FOLDER / "messages.pot")}, "no finished translation"),
        ({"words": "missing.po"}, "cannot read missing.po"),
        ({"words": "links.csv"}, "links.csv, line 1 is not valid"),
    ],
)
def test_words_that_the_page_could_not_use_are_refused(question, message):
    with pytest.raises(InputError, match=message):
        read_spec(**question)
