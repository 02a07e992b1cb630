"""Features in a campaign: made once, kept in the ledger, and named in every result."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform

from pairgauge import read_results
from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.ledger.database import Ledger, ledger_url
from pairgauge.campaign.records import features
from pairgauge.embedding.colours import cielab
from tests.support.campaigns import Driver, write_campaign, write_rows
from tests.support.command_line import pairgauge

OUT = Path("runs/points")
COLOURS = [
    f"#{bytes(rgb).hex()}" for rgb in np.random.default_rng(0).integers(0, 256, (21, 3), "B")
]
IDS = [f"p{number}" for number in range(len(COLOURS))]
TRUTH = squareform(pdist(cielab(COLOURS))) / 250


def colours(positions, **settings):
    defaults = {"features": "auto", "crowd": {"truth": "truth.csv"}}
    path = write_campaign(".", 3, **defaults | settings)
    write_rows("items.csv", [("id", "color"), *((IDS[at], COLOURS[at]) for at in positions)])
    pd.DataFrame(TRUTH, IDS, IDS).to_csv("truth.csv", index_label="id")
    return path


def summary(folder=OUT):
    return json.loads((folder / "summary.json").read_text())


def kept():
    return features.read(Campaign.find(Ledger(ledger_url(OUT)), "points"))


def test_items_are_embedded_once_and_an_added_one_starts_from_its_features(monkeypatch):
    embedded = []
    monkeypatch.setattr(
        "pairgauge.embedding.embed.cielab", lambda given: embedded.extend(given) or cielab(given)
    )
    output = pairgauge("run", colours(range(20))).output
    first, report = summary(), (OUT / "report.html").read_text()
    assert first["features"] == "CIELAB (3 numbers for 20 items)"
    assert first["feature_share"] > 0.7
    trust = f"explain {first['feature_share']:.0%}"
    assert trust in output
    assert trust in report
    assert f"attributes {first['feature_share']:.0%}" in report
    real = np.sqrt(np.mean((read_results(OUT).condensed - squareform(TRUTH[:20, :20])) ** 2))
    assert first["real"]["error"] == pytest.approx(real, abs=1e-5)
    assert f"the real error is {real:.3f}" in output

    path = colours([20, *range(20)])
    pairgauge("update", path)
    pairgauge("export", path)
    assert embedded == COLOURS
    assert (kept().item_ids, summary()["answers"]) == (IDS, first["answers"])
    assert np.corrcoef(read_results(OUT).matrix[20, :20], TRUTH[20, :20])[0, 1] > 0.8

    pairgauge("run", colours(range(21), features="none"))
    assert (summary()["features"], summary()["feature_share"]) == (None, None)
    assert not (OUT / "predictor.npz").exists()
    assert "CIELAB" not in (OUT / "report.html").read_text()


def test_workers_need_no_file_and_another_estimator_says_that_it_used_none():
    np.save("lab.npy", cielab(COLOURS[:8]))
    path = colours(range(8), features="lab.npy", estimator="tri-exp", budget={"answers": 10})
    driver = Driver(path, OUT)
    Path("lab.npy").unlink()
    driver.finish()
    assert summary()["features"] == "lab.npy (3 numbers for 8 items)"
    report = (OUT / "report.html").read_text()
    assert "which no fit has used" in report
    assert "prior used features" not in report


def test_a_changed_file_is_a_change_and_a_reordered_one_is_not():
    table = pd.DataFrame(cielab(COLOURS), IDS, ["x", "y", "z"]).rename_axis("id")
    table.to_csv("lab.csv")
    pairgauge("launch", colours(range(8), features="lab.csv"))
    before = kept().values
    table[::-1].to_csv("lab.csv")
    path = colours(range(7, -1, -1), features="lab.csv")
    assert "already matches" in pairgauge("update", path).output
    (-table).to_csv("lab.csv")
    assert "features: other values" in pairgauge("update", path).output
    assert kept().values == pytest.approx(-before, abs=1e-6)


@pytest.mark.usefixtures("no_models")
@pytest.mark.parametrize(
    ("given", "status", "message"), [("auto", 1, "'.[models]'"), ("x.csv", 2, "Cannot read")]
)
def test_features_that_cannot_be_had_are_refused_before_anything_starts(given, status, message):
    path = write_campaign(".", 3, features=given)
    assert message in pairgauge("run", path, expect=status).errors
    assert not OUT.exists()
