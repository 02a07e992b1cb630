"""What every registered kind of question must do."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest

from pairgauge import InputError, Study
from pairgauge.arrays import pair_items
from pairgauge.campaign.platform import Reply
from pairgauge.questions import KINDS, kind_type
from pairgauge_tasks.page.form import is_complete, to_fields, to_replies

N_ITEMS = 5
IDS = list("vwxyz")


@pytest.fixture(params=KINDS)
def name(request, toys):
    return request.param


@pytest.fixture
def kind(name):
    return kind_type(name)()


@pytest.fixture
def estimator(kind):
    return None if kind.rated else "tally"


@pytest.fixture
def study(name, estimator):
    return Study(IDS, high="different", estimator=estimator, kind=name, selection="random")


def every_order(kind):
    return np.array(list(permutations(range(N_ITEMS), kind.size)))


def test_a_number_stands_for_one_key(kind):
    numbers = kind.numbers(N_ITEMS, every_order(kind))
    keys = kind.keys(N_ITEMS, numbers)
    assert np.array_equal(kind.numbers(N_ITEMS, keys), numbers)
    assert list(map(tuple, keys.tolist())) == list(map(kind.key, every_order(kind).tolist()))
    assert len(set(numbers)) == kind.count(N_ITEMS)


def test_an_answer_suggests_a_distance_for_a_pair(kind):
    items = every_order(kind)
    pairs, distances = kind.observe(N_ITEMS, items, np.resize([0.0, 1.0], len(items)))
    for first, second, row in zip(*pair_items(N_ITEMS, pairs), items, strict=True):
        assert {first, second} <= set(row)
    assert set(distances) == {0, 1}


def test_random_questions_do_not_repeat_while_others_are_left(study, kind):
    answered = study.ask(4)
    study.tell([("w", *ids, *[1] * kind.rated) for ids in answered])
    assert len({*answered, *study.ask(3), *study.ask(3)}) == 10


@pytest.mark.parametrize("name", ["triplet", "odd-one-out"])
@pytest.mark.parametrize(("n_items", "count"), [(31, 1), (31, 62), (5000, 10_000)])
def test_random_choices_give_the_items_equal_shares(kind, n_items, count):
    rng, asked = np.random.default_rng(0), np.empty(0, np.int64)
    while len(asked) < 2 * n_items:
        asked = np.append(asked, kind.least_asked(n_items, count, asked, rng))
    assert len(set(asked)) == len(asked)
    assert np.ptp(np.bincount(kind.keys(n_items, asked).ravel(), minlength=n_items)) <= 2


def test_a_table_is_told_like_its_rows(name, kind, estimator):
    rows = [("w", *ids, *[1] * kind.rated) for ids in permutations(IDS, kind.size)]
    matrices = []
    for told in (rows, pd.DataFrame(rows, columns=kind.columns()).iloc[:, ::-1]):
        study = Study(IDS, high="different", estimator=estimator, kind=name)
        study.tell(told)
        matrices.append(study.estimate().matrix)
    assert np.array_equal(*matrices)


def test_a_row_of_the_wrong_length_is_refused(study, kind):
    good = ("w", *IDS[: kind.size], *[1] * kind.rated)
    for bad in (good[:-1], (*good, 1), None):
        with pytest.raises(InputError, match=f"Row 2 .*give .{', '.join(kind.columns())}"):
            study.tell([good, bad])


def test_a_row_that_repeats_an_item_is_not_used(study, kind):
    study.tell([("w", *IDS[: kind.size - 1], IDS[0], *[1] * kind.rated)])
    assert len(study.estimate().answers) == 0


def test_a_simulated_answer_survives_the_form(kind):
    key = tuple(range(kind.size))
    reply = Reply(*kind.simulate(key, lambda a, b: (1 / (a + b), None)), seconds=2)
    fields = to_fields(kind, [reply])
    assert to_replies(kind, fields) == [reply]
    assert is_complete(kind, fields, [key], [])
    assert not is_complete(kind, fields, [key, key], [])
    with pytest.raises(ValueError, match="no such question"):
        is_complete(kind, fields, [tuple(range(1, kind.size + 1))], [])


def test_each_button_is_another_answer_to_the_question_shown(kind):
    shown = tuple(reversed(range(kind.size)))
    choices = kind.widget(None, None, "buttons").choices
    answers = {kind.read(shown, {"rating": choice.value}) for choice in choices}
    assert len(answers) == len(choices) > 1
    assert {(kind.key(items), rating is not None) for items, rating in answers} == {
        (kind.key(shown), kind.rated)
    }


@pytest.mark.parametrize("fields", [{}, {"rating": "n/a"}, {"rating": "nan"}])
def test_nonsense_is_no_answer(kind, fields):
    with pytest.raises(ValueError, match="no readable answer"):
        to_replies(kind, {f"{part}_0{'_1' * kind.size}": text for part, text in fields.items()})
