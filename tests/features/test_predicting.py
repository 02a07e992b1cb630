"""Distances for items that nobody rated."""

import io
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

from pairgauge import InputError, Study, embed, read_items, read_results
from tests.support.campaigns import write_rows
from tests.support.command_line import pairgauge

RNG = np.random.default_rng(0)
COLOURS = [f"#{bytes(rgb).hex()}" for rgb in RNG.integers(0, 256, (50, 3), "B")]
IDS = [f"00{number}" for number in range(50)]
RATED, NEW = slice(30), slice(30, None)


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    """Thirty rated colours and twenty new ones, with their features and their true distances."""
    folder = tmp_path_factory.mktemp("world")
    for name, part in (("rated", RATED), ("new", NEW), ("all", slice(None))):
        rows = zip(IDS[part], COLOURS[part], strict=True)
        write_rows(folder / f"{name}.csv", [("id", "color"), *rows])
    lab = embed(read_items(folder / "all.csv"))
    truth = 1 - np.exp(-cdist(lab, lab) / 100)
    ratings = [
        (f"w{row // 20}", IDS[a], IDS[b], np.clip(RNG.normal(truth[a, b], 0.05), 0, 1))
        for row, (a, b) in enumerate(np.argsort(RNG.random((300, 30)))[:, :2])
    ]
    write_rows(folder / "ratings.csv", [("worker", "a", "b", "rating"), *ratings])
    options = ["--scale", 0, 1, "--high", "different", "--items", folder / "rated.csv"]
    options += ["--features", "auto", "--out", folder / "results"]
    assert "Features: CIELAB" in pairgauge("estimate", folder / "ratings.csv", *options).output
    return folder, pd.DataFrame(lab, IDS), truth, ratings


@pytest.fixture
def here(world):
    shutil.copytree(world[0], ".", dirs_exist_ok=True)
    return world[1:3]


def predicted(*arguments):
    output = pairgauge("predict", "results", *arguments).output
    return pd.read_csv(io.StringIO(output), dtype={"item": str, "neighbour": str})


def test_a_saved_result_predicts_as_its_estimate_does(world):
    folder, lab, truth, ratings = world
    study = Study(IDS[RATED], high="different", features=lab[RATED].to_numpy())
    study.tell(ratings)
    a, b = 30 + np.array(np.triu_indices(20, 1))
    distance, sd = study.estimate().predict(lab.to_numpy()[a], lab.to_numpy()[b])
    assert np.mean((distance - truth[a, b]) ** 2) < 0.2 * truth[a, b].var()
    assert np.mean(abs(distance - truth[a, b]) < 1.645 * sd) > 0.8
    saved = read_results(folder / "results")
    assert saved.predict(lab.iloc[a], lab.iloc[b])[0] == pytest.approx(distance, abs=0.02)
    one = saved.predict(lab.iloc[a[0]], lab.to_numpy()[b[0]])[0]
    assert one == pytest.approx(distance[:1], abs=0.02)
    with pytest.raises(InputError, match="has 2 rows and features_b has 3"):
        saved.predict(lab[:2], lab[:3])
    with pytest.raises(InputError, match="features_a, row 1: the row is empty"):
        saved.predict([[np.nan] * 3], lab[:1])
    with pytest.raises(InputError, match="'000' is one of the study's items"):
        saved.predict_neighbours(lab)
    with pytest.raises(InputError, match="Predicting needs"):
        Study("abc", high="different").estimate().predict(lab, lab)


def test_the_command_finds_the_nearest_among_old_and_new_items(here):
    lab, truth = here
    found = predicted("--items", "new.csv", "-k", 3)
    assert found["item"].tolist() == np.repeat(IDS[NEW], 3).tolist()
    assert (found["in_study"] == found["neighbour"].isin(IDS[RATED])).all()
    nearest = np.argsort(truth[NEW])[:, 1:4]
    positions = found["neighbour"].astype(int).to_numpy().reshape(-1, 3)
    assert (positions[:, :, None] == nearest[:, None]).any(axis=2).mean() > 0.75

    np.save("all.npy", lab)
    catalogue = predicted("--items", "all.csv", "--features", "all.npy", "-k", 3)
    assert catalogue["item"].tolist() == np.repeat(IDS, 3).tolist()
    assert catalogue[90:].reset_index(drop=True).equals(found)

    write_rows("one.csv", [("id", "color"), ("=x", "red")])
    assert len(predicted("--items", "one.csv", "-k", 99)) == 30


def test_the_command_refuses_what_it_cannot_answer(here):
    def refusal(*options):
        return pairgauge("predict", "results", "--items", "new.csv", *options, expect=2).errors

    here[0][31:].to_csv("short.csv", index_label="id")
    assert "short.csv: the item '0030' has no features" in refusal("--features", "short.csv")
    np.save("wide.npy", np.ones((20, 4)))
    assert "the earlier features had 3" in refusal("--features", "wide.npy")
    assert "overwrite" in refusal("--out", "new.csv")
    assert "1 or more" in refusal("-k", 0)

    stored = Path("results/predictor.npz")
    np.savez(stored, version=2)
    assert "has format 2" in refusal()
    stored.write_bytes(stored.read_bytes()[:100])
    assert "is damaged" in refusal()
    stored.unlink()
    assert "Set `features` in the campaign file" in refusal()


def test_estimate_takes_an_array_only_in_an_order_that_was_given(here):
    lab, truth = here
    np.save("lab.npy", lab[RATED])
    options = ["--scale", 0, 1, "--high", "different", "--features", "lab.npy", "--out", "out"]
    assert "Give --items" in pairgauge("estimate", "ratings.csv", *options, expect=2).errors
    assert not Path("out").exists()
    np.save("bare.npy", truth[RATED, RATED])
    for given in (["ratings.csv", "--items", "rated.csv"], ["bare.npy"]):
        pairgauge("estimate", *given, *options)
        assert json.loads(Path("out/summary.json").read_text())["feature_share"] > 0.8


def test_a_new_item_with_the_features_of_a_rated_one_is_not_certainly_the_same(world):
    folder, lab = world[:2]
    twin = read_results(folder / "results").predict_neighbours(lab[:1].set_axis(["twin"]), 1)
    assert twin["neighbour"].tolist() == IDS[:1]
    assert twin["sd"].item() > 0.001


def test_odd_input_gives_nothing_or_a_reason(world):
    saved, lab = read_results(world[0] / "results"), world[1]
    assert np.shape(saved.predict([], [])) == (2, 0)
    with pytest.raises(InputError, match=r"features_b, row 2: .* same unit"):
        saved.predict(lab[:2], lab[:2].mul([1, 1e25], axis=0))
    with pytest.raises(InputError, match="a whole number"):
        saved.predict_neighbours(lab[NEW], 2.5)


def test_one_added_item_takes_a_flat_vector_even_if_it_is_as_long_as_the_list():
    vectors = np.random.default_rng(0).normal(size=(3, 4))
    study = Study("abc", high="different", features=vectors)
    study.add_items(["d"], vectors[0])
    features = study.estimate().settings.features
    assert features.description == "features (4 numbers for 4 items)"
    assert (features.values[3] == features.values[0]).all()
