import io
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import squareform

from pairgauge import Histogram, InputError, Range, Study
from pairgauge.arrays import pair_items, pair_numbers
from tests.support.campaigns import true_distances

IDS = [f"p{number}" for number in range(10)]
TRUTH = squareform(true_distances(len(IDS)))
PAIRS_OF_FOUR = list(combinations("abcd", 2))
both_estimators = pytest.mark.parametrize("estimator", ["latent", "tri-exp"])


def answered(pairs):
    return [
        (f"w{n % 4}", a, b, TRUTH[IDS.index(a), IDS.index(b)]) for n, (a, b) in enumerate(pairs)
    ]


def test_a_target_is_for_the_variance_that_the_study_aims_at():
    study = Study(IDS, high="different", estimator="tri-exp", over="max")
    study.tell(answered(combinations(IDS[:6], 2)))
    estimate = study.estimate()
    target = (estimate.variance("mean") + estimate.variance("max")) / 2
    assert estimate.shortfall(target) == "the variance is above the target"
    assert estimate.shortfall(target, "mean") != estimate.shortfall(target)


@pytest.mark.parametrize("n_items", [3, 4, 17])
def test_pairs_are_numbered_in_scipys_order(n_items):
    first, second = np.array(list(combinations(range(n_items), 2))).T
    numbers = np.arange(len(first))
    assert (pair_numbers(n_items, second, first) == numbers).all()
    assert np.array_equal(pair_items(n_items, numbers), (first, second))


@both_estimators
@pytest.mark.parametrize("count", [0, 1, 45, 200])
def test_ask_gives_exactly_what_was_asked_for(estimator, count):
    pairs = Study(IDS, high="different", estimator=estimator).ask(count)
    assert len(pairs) == count
    assert all(a != b and {a, b} <= set(IDS) for a, b in pairs)


@pytest.mark.parametrize("options", [{}, {"estimator": "tri-exp"}, {"selection": "random"}])
def test_ask_allows_for_questions_that_are_still_out(options):
    study = Study(IDS, high="different", **options)
    assert not set(study.ask(10)) & set(study.ask(10))


@both_estimators
def test_a_restored_study_goes_on_exactly_as_the_original(estimator):
    original = Study(IDS, high="different", estimator=estimator, seed=3)
    told = []
    for _ in range(2):
        told += (rows := answered(original.ask(20)))
        original.tell(rows)
    restored = Study(IDS, high="different", estimator=estimator, seed=3)
    restored.tell(told)
    restored.restore(original.snapshot())

    pairs = original.ask(15)
    assert restored.ask(15) == pairs
    for study in (original, restored):
        study.tell(answered(pairs))
    assert np.array_equal(restored.estimate().matrix, original.estimate().matrix)
    assert restored.estimate().forecast == original.estimate().forecast


@both_estimators
def test_telling_row_by_row_is_the_same_as_telling_at_once(estimator):
    rows = answered(combinations(IDS, 2))
    rows[30], rows[31] = (*rows[30][:3], Range(0.2, 0.6)), (*rows[31][:3], Histogram([1, 3]))
    outcomes = []
    for batches in ([rows[20:]], [[row] for row in rows[20:]]):
        study = Study(IDS, high="different", estimator=estimator)
        study.tell(rows[:20])
        study.ask(30)
        for batch in batches:
            study.tell(batch)
        estimate = study.estimate()
        outcomes.append((estimate.matrix.tolist(), estimate.forecast, study.ask(5)))
    assert outcomes[0] == outcomes[1]
    assert estimate.forecast.answers == 25


def test_expecting_an_item_with_itself_holds_back_no_pair():
    study = Study("xyz", high="different", selection="random")
    study.expect([("x", "y"), ("x", "x"), ("y", "y"), ("y", "y"), ("y", "z")])
    assert study.ask(1) == [("x", "z")]


def test_texts_can_be_a_column_of_a_table():
    study = Study("xyz", estimator="tri-exp-er", texts=pd.Series(["Ann Lee", "Bob", "Anne Lee"]))
    assert study.ask(1) == [("x", "z")]


def test_a_misspelt_aggregate_is_refused():
    with pytest.raises(InputError, match="'mean' or 'max'"):
        Study(IDS, high="different", estimator="tri-exp").estimate().variance("maximum")


def test_a_similarity_scale_mirrors_a_difference_scale():
    different = Study(IDS, high="different", scale=(1, 9), estimator="tri-exp")
    similar = Study(IDS, scale=(1, 9), high="similar", estimator="tri-exp")
    for study, ratings in (
        (different, [2.5, Range(1, 4), Histogram([3, 1, 0])]),
        (similar, [7.5, Range(6, 9), Histogram([0, 1, 3])]),
    ):
        study.tell([("w", "p0", other, r) for other, r in zip(IDS[1:], ratings, strict=False)])
    assert different.estimate().matrix == pytest.approx(similar.estimate().matrix)
    assert different.estimate().matrix[0, 1] < 0.4


def test_a_data_frame_is_read_by_column_name_and_repeats_are_kept():
    study = Study(IDS, high="different", estimator="tri-exp")
    study.tell(pd.DataFrame({"rating": [0.2, 0.3], "b": "p0", "a": "p1", "worker": "w", "x": 1}))
    assert study.estimate().answers.counts()[0] == 2


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (("w", "p0", "p11", 0.5), "no item 'p11'. Did you mean 'p1'"),
        (("w", "p0", "p1", 1.5), "off the scale"),
        (("w", "p0", "p1", float("nan")), "off the scale"),
        (("w", "p0", "p1", Range(0.8, 0.2)), "backwards"),
        (("w", "p0", "p1", Histogram([0, 0])), "some positive"),
        (("w", "p0", "p1", "high"), "give .worker, a, b, rating"),
        (("p0", "p1", 0.5), "give .worker, a, b, rating"),
    ],
)
def test_one_bad_row_is_named_and_nothing_is_taken(row, message):
    study = Study(IDS, high="different", estimator="tri-exp")
    with pytest.raises(InputError, match=f"Row 2.*{message}"):
        study.tell([("w", "p0", "p1", 0.5), row])
    assert len(study.estimate().answers) == 0


@pytest.mark.parametrize(
    ("ids", "options", "message"),
    [
        (["a", "b"], {}, "needs 3 to"),
        (["a", "b", "a"], {}, "'a' occurs 2 times"),
        (IDS, {"scale": (5, 1)}, "min must be below max"),
        (pd.DataFrame({"id": IDS, "label": IDS, "text": IDS}), {}, "one column of a table"),
        ("items.csv", {}, "read_items"),
        (["a", "b", float("nan")], {}, "Every item needs an id"),
        (np.eye(3), {}, "Every item needs an id"),
        (IDS, {"high": None}, "Say what a high rating means"),
        (IDS, {"high": None, "scale": (1, 20)}, "Say what a high rating means"),
        (IDS, {"high": None, "scale": (0, 1), "kind": "same"}, "Say what a high rating means"),
        (IDS, {"high": "same"}, "'different' or 'similar'"),
        (IDS, {"estimator": "triexp"}, "Did you mean 'tri-exp'"),
        (IDS, {"buckets": 1}, "buckets"),
        (IDS, {"correctness": 0}, "correctness"),
    ],
)
def test_bad_settings_are_refused(ids, options, message):
    with pytest.raises(InputError, match=message):
        Study(ids, **{"high": "different", **options})


@pytest.mark.parametrize(
    ("options", "same", "different"),
    [
        ({"kind": "same"}, True, False),
        ({"kind": "same"}, 1, 0),
        ({"estimator": "tri-exp-er"}, np.True_, np.False_),
        ({"estimator": "rand-er"}, 0, 1),
        ({"kind": "same", "scale": (1, 2), "high": "different"}, True, False),
    ],
)
def test_true_means_the_same(options, same, different):
    study = Study("abcd", **options)
    twins = {("a", "b"), ("c", "d")}
    study.tell([("w", *pair, same if pair in twins else different) for pair in PAIRS_OF_FOUR] * 3)
    a, b, c, d = study.estimate().entities
    assert a == b != c == d


def test_a_table_of_same_or_different_says_is_same():
    table = pd.DataFrame(PAIRS_OF_FOUR * 3, columns=["a", "b"]).assign(worker="w")
    study = Study("abcd", kind="same")
    with pytest.raises(InputError, match="lacks is_same"):
        study.tell(table.assign(rating=1))
    with pytest.raises(InputError, match="Row 1: is_same is nan"):
        study.tell(table.assign(is_same=np.nan))
    study.tell(table.assign(is_same=(table["b"] == "b").astype(int)))
    a, b, c, d = study.estimate().entities
    assert a == b
    assert len({b, c, d}) == 3


def test_a_campaigns_answers_are_told_as_they_were_given():
    saved = io.StringIO(
        "worker,a,b,rating,low,high,histogram,excluded\n"
        "ann,p0,p1,0.25,,,,false\n"
        "ann,p0,p2,0.5,0.25,0.75,,false\n"
        "bob,p0,p3,0.625,,,1.0 3.0,\n"
        "cat,p0,p1,1,,,,true\n"
    )
    study = Study(IDS, high="different", estimator="tri-exp")
    study.tell(pd.read_csv(saved))
    estimate = study.estimate()
    assert estimate.workers == ["ann", "bob"]
    assert estimate.answers.half_width.tolist() == [0, 0.25, 0]
    assert estimate.answers.histograms[2].tolist() == [0.25, 0.75]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"excluded": ["no", "perhaps"]}, "Row 2: excluded is 'perhaps'"),
        ({"excluded": [True, False], "b": "p77"}, "Row 2: There is no item"),
    ],
)
def test_a_bad_row_of_a_table_is_named(columns, message):
    table = pd.DataFrame({"worker": "w", "a": "p0", "b": "p1", "rating": [0.1, 0.2]} | columns)
    with pytest.raises(InputError, match=message):
        Study(IDS, high="different").tell(table)


@pytest.mark.parametrize("missing", [lambda: None, lambda: float("nan"), lambda: pd.NA])
@pytest.mark.parametrize("named", [[], ["ada"]])
def test_missing_workers_are_one_rater_in_tuples_and_in_a_table(missing, named):
    rows = [(worker, "p0", "p1", 0.5) for worker in [*named, *(missing() for _ in range(400))]]
    for told in rows, pd.DataFrame(rows, columns=["worker", "a", "b", "rating"]):
        study = Study(IDS, high="different", estimator="tri-exp")
        study.tell(told)
        assert study.estimate().workers == [*named, None]


ROWS = answered(combinations(IDS[:5], 2))


@pytest.mark.parametrize(
    ("changed", "rows", "message"),
    [
        ({"item_ids": IDS[::-1]}, ROWS, "its items"),
        ({"estimator": "tri-exp"}, ROWS, "its estimator"),
        ({"high": "similar"}, ROWS, "its answers"),
        ({}, ROWS[:-1], "its answers"),
        ({}, ROWS[::-1], "its answers"),
        ({}, [], "its answers"),
    ],
)
def test_a_snapshot_of_another_study_is_refused(changed, rows, message):
    settings = {"item_ids": IDS, "high": "different"}
    original, other = Study(**settings), Study(**settings | changed)
    original.tell(ROWS)
    other.tell(rows)
    with pytest.raises(InputError, match=message):
        other.restore(original.snapshot())


@pytest.mark.parametrize("junk", [b"", b"PK\x03\x04", b"text"])
def test_other_bytes_are_no_snapshot(junk):
    with pytest.raises(InputError, match="not a snapshot"):
        Study(IDS, high="different").restore(junk)


def test_changing_what_an_estimate_gives_leaves_the_study_alone():
    study = Study("dcba", kind="same")
    study.tell([("w", "d", "c", True), ("v", "d", "c", True), ("v", "a", "c", False)])
    estimate = study.estimate()
    frame, entities = estimate.to_frame(), estimate.entities.tolist()
    for names in (estimate.item_ids, estimate.workers, study.item_ids):
        names.sort()
    estimate.entities.fill(7)
    estimate.matrix.fill(0)
    after = study.estimate()
    assert estimate.item_ids == after.item_ids == study.item_ids == list("dcba")
    assert (after.workers, after.entities.tolist()) == (["w", "v"], entities)
    assert after.to_frame().equals(frame)
