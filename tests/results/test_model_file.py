"""Stored models must go on giving the same distances. Run this module to store a new format's."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from pairgauge import Study
from pairgauge.estimators.latent.draws import part_of
from pairgauge.results.model_file import VERSION, StoredModel
from tests.support.choices import crowd

STORED = Path(__file__).parent / "models"
PAGE = Path(__file__).parents[2] / "docs/reference/model-file.md"
N_ITEMS, PAIRS = 8, np.arange(28)


def _fit(kind):
    rng = np.random.default_rng(0)
    points = rng.random((N_ITEMS, 2))
    rows = crowd("triplet" if kind == "rating" else kind, [(points, 0.3)] * 2, 4)
    if kind == "rating":
        rows = [(worker, a, b, np.abs(points[a] - points[b]).mean()) for worker, a, b, _ in rows]
    scale = {"high": "different"} if kind == "rating" else {}
    study = Study(range(N_ITEMS), kind=kind, features=points, **scale)
    study.tell(rows)
    return study.estimate().fit


@pytest.mark.parametrize("name", ["1-rating", "1-triplet", "1-odd-one-out"])
def test_a_stored_model_gives_what_it_gave(name):
    moments = StoredModel.read(STORED / f"{name}.npz").model.moments(PAIRS)
    np.testing.assert_allclose(moments, np.loadtxt(STORED / f"{name}.txt"), atol=1e-4)


def test_the_model_of_choices_gives_what_the_fit_does():
    fit = _fit("triplet")
    np.testing.assert_allclose(fit.model().moments(PAIRS), (fit.mean, fit.variance), atol=1e-6)


def test_the_page_names_every_array_and_its_recipe_is_right():
    text, names = PAGE.read_text("utf-8"), {}
    for path in STORED.glob(f"{VERSION}-*.npz"):
        with np.load(path) as file:
            assert not [name for name in file if name not in text and "projection" not in name]
    exec(re.findall("```python(.*?)```", text, re.DOTALL)[0], names)
    model = replace(StoredModel.read(STORED / f"{VERSION}-rating.npz").model, features=None)
    unasked = np.setdiff1d(PAIRS[: N_ITEMS - 1], model.asked.pairs)
    by_hand = [names["distance"](model.arrays(), 0, pair + 1) for pair in unasked]
    assert by_hand
    np.testing.assert_allclose(by_hand, model.moments(unasked)[0], atol=1e-4)


if __name__ == "__main__":
    for kind in ("rating", "triplet", "odd-one-out"):
        whole = _fit(kind).model()
        model = replace(whole, draws=part_of(whole.draws, slice(2)))
        with (STORED / f"{VERSION}-{kind}.npz").open("wb") as file:
            StoredModel(list("abcdefgh"), np.ones(N_ITEMS, bool), model).write(file)
        np.savetxt(STORED / f"{VERSION}-{kind}.txt", model.moments(PAIRS), "%.6f")
