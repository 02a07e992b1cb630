"""What every registered estimator must do, for each kind of question that it serves."""

import numpy as np
import pytest

from pairgauge import InputError, Study
from pairgauge.estimators import ESTIMATORS, estimator_type

pytestmark = pytest.mark.usefixtures("toys")
SERVED = [(name, kind) for name in ESTIMATORS for kind in estimator_type(name).kinds]
IDS = list("abcd")


@pytest.fixture(params=[*SERVED, ("tally", "rating"), ("tally", "triplet")], ids="-".join)
def new_study(request):
    estimator, kind = request.param
    settings = {"kind": kind, "buckets": 2, "tolerate_conflicts": True}
    return lambda: Study(IDS, high="different", estimator=estimator, **settings)


def answer(study, count):
    """As if a and b were one thing, and c and d another."""
    rows = [
        (f"w{n % 2}", *ids, *[float((ids[0] < "c") != (ids[1] < "c"))] * study.kind.rated)
        for n, ids in enumerate(study.ask(count))
    ]
    study.tell(rows)
    return rows


def test_it_asks_for_exactly_what_is_wanted_and_estimates_every_pair(new_study):
    study = new_study()
    for count in (1, 14):
        asked = [row[1 : 1 + study.kind.size] for row in answer(study, count)]
        assert len(asked) == count
        assert all(len(set(ids) & set(IDS)) == study.kind.size for ids in asked)
    estimate = study.estimate()
    low, high = estimate.interval()
    for square in (estimate.matrix, estimate.sd, low, high):
        assert np.array_equal(square, square.T)
        assert ((square >= 0) & (square <= 1)).all()
    assert (low <= high).all()
    assert estimate.raters["answers"].sum() == 15
    assert len(estimate.raters["weight"]) == 2
    expected, noise = estimate.fit.predict(np.arange(6), np.full(6, 99))
    assert np.isfinite(expected).all()
    assert (noise >= 0).all()


def test_a_snapshot_goes_on_exactly_as_its_study(new_study):
    original, restored = new_study(), new_study()
    restored.tell(answer(original, 4))
    restored.restore(original.snapshot())
    assert answer(restored, 3) == answer(original, 3)
    assert np.array_equal(restored.estimate().matrix, original.estimate().matrix)


@pytest.mark.parametrize("estimator", [name for name in ESTIMATORS if name != "latent"])
def test_it_refuses_a_kind_that_it_does_not_serve(estimator):
    with pytest.raises(InputError, match=r"questions, not triplet\. Use 'latent'"):
        Study(IDS, estimator=estimator, kind="triplet")
