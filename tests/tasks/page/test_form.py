import re
from importlib.resources import files
from urllib.parse import urlencode
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pairgauge.campaign.config.model import Config
from pairgauge.campaign.config.question import Question
from pairgauge.campaign.platform import Reply, Skip
from pairgauge.items import Item
from pairgauge.questions.rating import RatingKind
from pairgauge.scale import Histogram, Range, Scale
from pairgauge_tasks.page.form import decode, to_fields, to_replies
from pairgauge_tasks.page.hit import hit_page, read_page

RATING = RatingKind()
quick = settings(max_examples=60, deadline=None, derandomize=True, database=None)
numbers = st.floats(allow_nan=False, allow_infinity=False)
ratings = st.one_of(
    numbers,
    st.tuples(numbers, numbers).map(lambda ends: Range(*sorted(ends))),
    st.lists(st.floats(0, 1), min_size=1, max_size=5).map(Histogram),
)
replies = st.builds(
    Reply, st.tuples(st.integers(0, 2), st.integers(0, 2)), ratings, st.none() | st.floats(0, 99)
)


def config(**question):
    question = {
        "prompt": "How different?",
        "scale": {"min": 0, "max": 10, "high": "different"},
        **question,
    }
    usual = {"name": "x", "items": "x.csv", "platform": "sandbox", "budget": {"answers": 20}}
    return Config.model_validate({**usual, "question": question})


@quick
@given(st.lists(replies, min_size=1, max_size=12))
def test_answers_survive_the_form_exactly(sent):
    assert to_replies(RATING, decode(urlencode(to_fields(RATING, sent, skipped=[(0, 1)])))) == [
        *sent,
        Skip((0, 1)),
    ]


@quick
@given(st.sampled_from(["rating", "upto", "histogram", "seconds", "skip", "failed"]), st.text())
def test_one_bad_field_loses_no_other_answer(part, text):
    good = Reply((0, 1), 4.25, 1.5)
    assert (
        to_replies(RATING, {**to_fields(RATING, [good]), f"{part}_1_2_3": text, text: text})[0]
        == good
    )


@pytest.mark.parametrize("value", ["", "high", "nan", "inf"])
def test_a_form_with_nothing_readable_is_an_error(value):
    with pytest.raises(ValueError, match="no readable answer"):
        to_replies(RATING, {"rating_0_0_1": value, "assignmentId": "A"})


def test_a_skip_wins_over_a_number_and_names_what_failed():
    fields = {"rating_0_7_3": "5", "skip_0_7_3": "yes", "failed_0_7_3": "7 9 x"}
    assert to_replies(RATING, fields) == [Skip((7, 3), failed=(7,))]


def test_a_comma_is_a_decimal_mark_unless_it_could_separate_thousands():
    fields = {"rating_0_0_1": " 7,5", "rating_1_0_2": "1,000", "rating_2_1_2": "0,125"}
    assert to_replies(RATING, fields) == [Reply((0, 1), 7.5), Reply((1, 2), 0.125)]


def test_an_impossible_time_is_dropped_and_its_answer_kept():
    assert to_replies(RATING, {"rating_0_0_1": "4", "seconds_0_0_1": "1e308"}) == [Reply((0, 1), 4)]


@quick
@given(
    st.lists(st.sampled_from(["</script>", "]]>", "😀", "&", "\x0b", "<!--"]) | st.text()).map(
        "".join
    )
)
def test_any_text_makes_an_ascii_hit_that_is_safe_in_cdata(text):
    items = [Item("a"), Item(f"b{text}", label=text, text=text), Item("c", image="x.png")]
    pairs = [(1, 2), (0, 1), (1, 2)]
    html = hit_page(config(instructions=text, consent=text), items, pairs, "https://m/{}".format)
    assert html.isascii()
    assert ElementTree.fromstring(f"<a><![CDATA[{html}]]></a>").text.split() == html.split()
    assert html.count("</script>") == html.count("<script")
    shown = read_page(html)
    assert (shown.pairs, shown.item_ids[1], shown.scale) == (pairs, items[1].id, Scale(0, 10))


def test_a_hit_of_two_hundred_pairs_fits():
    items = [Item(f"item-{n}", label=f"Item {n}") for n in range(400)]
    pairs = [(n, n + 200) for n in range(200)]
    assert len(hit_page(config(allow_range=True), items, pairs, str)) < 60_000


def test_the_page_uses_nothing_that_safari_14_lacks():
    too_new = r"AbortSignal\.|:has\(|subgrid|@container|overflow-wrap|\.at\(|findLast|\(\?<[=!]"
    too_new += r"|structuredClone|requestSubmit|randomUUID|hasOwn\b|toSorted|\binert\b|groupBy"
    for file in (files("pairgauge_tasks.page") / "static").iterdir():
        assert not re.findall(too_new, file.read_text()), file.name


def test_other_documents_are_not_our_page():
    assert read_page("<p>Hello") is None
    assert read_page('<script type="application/json" id="task">[]</script>') is None


@pytest.mark.parametrize(
    ("scale", "widget", "values"),
    [
        ({"min": 1, "max": 4}, None, "1 2 3 4"),
        ({"min": 0, "max": 0.3, "step": 0.1}, None, "0 0.1 0.2 0.3"),
        ({"min": -2, "max": 3, "step": 2}, None, "-2 0 2 3"),
        ({"min": 0, "max": 100}, "buttons", "0 10 20 30 40 50 60 70 80 90 100"),
        ({"min": 0, "max": 100}, None, ""),
        ({"min": 0, "max": 1}, None, ""),
        ({"min": 1, "max": 4}, "slider", ""),
    ],
)
def test_the_widget_suits_the_scale(scale, widget, values):
    question = Question(prompt="?", scale=scale | {"high": "similar"}, widget=widget)
    choices = question.build_widget().choices
    assert [choice.value for choice in choices] == values.split()


def test_too_many_buttons_are_refused():
    with pytest.raises(ValueError, match="at most 21 buttons"):
        Question(
            prompt="?",
            scale={"min": 0, "max": 100, "step": 1, "high": "different"},
            widget="buttons",
        )
