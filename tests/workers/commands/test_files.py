import json
import subprocess
import sys
from pathlib import Path
from typing import get_args

import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform
from typer.testing import CliRunner

from pairgauge import InputError, embed, read_items, read_results
from pairgauge.campaign.setup.spec import CampaignSpec
from pairgauge.inputs.matrix import read_matrix
from pairgauge_tasks.platforms import platform_type
from pairgauge_workers.cli import app
from pairgauge_workers.commands.init import Example
from tests.support.campaigns import read_rows

RATINGS = "worker,a,b,rating\nA1XYZ,x,y,3\nA1XYZ,x,z,-3\nA2XYZ,y,z,-3\nA2XYZ,z,z,3\n"
ESTIMATE = "estimate r.csv --scale -3 3 --high similar --estimator tri-exp --out"


def run(command):
    return CliRunner().invoke(app, command.split(), catch_exceptions=False).output


@pytest.fixture(autouse=True)
def ratings(scratch_directory):
    Path("r.csv").write_text(RATINGS)


def test_estimate_writes_results_and_says_what_it_left_out():
    Path("items.txt").write_text("z\ny\nx\nunrated\n")
    output = run(f"{ESTIMATE} out --items items.txt --buckets 5 --format npy")
    assert "comparing an item with itself" in output
    assert "such as 'unrated'" in output
    distances = read_results("out").to_frame()
    assert list(distances) == ["z", "y", "x", "unrated"]
    assert distances.loc["x", "y"] < 0.3 < 0.7 < distances.loc["x", "z"]
    assert "p5" in read_rows("out/pdfs.csv")[0]
    assert "A1XYZ" in Path("out/raters.csv").read_text()
    assert "XYZ" not in Path("out/report.html").read_text()


def test_estimate_does_not_count_raters_that_the_file_does_not_name():
    Path("r.csv").write_text("a,b,rating\nx,y,1\nx,z,2\ny,z,3\n")
    run(f"{ESTIMATE} out")
    assert json.loads(Path("out/summary.json").read_text())["raters"] is None
    assert "unidentified raters" in Path("out/report.html").read_text()


def test_estimate_replaces_only_its_own_results():
    run(f"{ESTIMATE} out")
    Path("out/summary.json").unlink()  # As if it had been interrupted.
    run(f"{ESTIMATE} out")
    run(f"{ESTIMATE} out")
    with pytest.raises(InputError, match=r"would overwrite out/answers\.csv"):
        run(f"{ESTIMATE} out".replace("r.csv", "out/answers.csv"))
    Path("matrix.csv").write_text("mine")
    with pytest.raises(InputError, match="not from an earlier estimate"):
        run(f"{ESTIMATE} .")
    Path("out/ledger.sqlite").touch()
    with pytest.raises(InputError, match="belongs to a campaign"):
        run(f"{ESTIMATE} out")


def test_entity_resolution_writes_clusters():
    run(f"{ESTIMATE} out".replace("tri-exp", "tri-exp-er"))
    x, y, z = read_results("out").clusters()
    assert x == y != z
    run(f"{ESTIMATE} out")
    assert not Path("out/clusters.csv").exists()


@pytest.mark.parametrize("example", get_args(Example))
def test_every_example_is_a_valid_campaign(example):
    run(f"init here --example {example}")
    assert CampaignSpec.read(Path("here/campaign.yaml"), platform_type).most_answers >= 100
    with pytest.raises(InputError, match="is left alone"):
        run("init here")


def test_the_colours_truth_is_not_the_distance_of_their_features():
    run("init here")
    items = read_items("here/items.csv")
    rgb = np.array([list(bytes.fromhex(item.color[1:])) for item in items]) / 255
    linear = np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
    to_cones = [[0.4122, 0.5363, 0.0514], [0.2119, 0.6807, 0.1074], [0.0883, 0.2817, 0.6300]]
    to_lab = [[0.2105, 0.7936, -0.0041], [1.9780, -2.4286, 0.4506], [0.0259, 0.7828, -0.8087]]
    oklab = np.cbrt(linear @ np.transpose(to_cones)) @ np.transpose(to_lab)
    chroma = np.hypot(*oklab[:, 1:].T)[:, None]
    points = np.hstack([0.6 * oklab[:, :1], oklab[:, 1:] / (chroma + 0.04) / 5])
    points += np.random.default_rng(0).normal(0, 0.015, points.shape)
    truth = squareform(read_matrix("here/matrix.csv", [item.id for item in items]))
    assert truth == pytest.approx(0.92 * (1 - np.exp(-((pdist(points) / 0.24) ** 1.5))), abs=0.001)
    assert np.corrcoef(truth, pdist(embed(items)))[0, 1] < 0.8


def test_init_fits_a_campaign_to_the_items():
    Path("items#1.txt").write_text("#f00\n#0f0\n#00f\n")
    run("init 007 --items items#1.txt")
    spec = CampaignSpec.read(Path("007/campaign.yaml"), platform_type)
    assert (spec.config.name, spec.config.crowd, spec.most_answers) == ("007", None, 9)
    assert "colours" in spec.config.question.prompt
    assert spec.config.features == "auto"


@pytest.mark.usefixtures("no_models")
def test_init_asks_for_no_features_that_it_could_not_make():
    Path("items.txt").write_text("ant\nbee\ncat\n")
    run("init words --items items.txt")
    assert "\nfeatures: none\n" in Path("words/campaign.yaml").read_text()


def test_importing_the_package_loads_nothing_heavy():
    code = "import sys, pairgauge; print({'scipy', 'pandas', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_init_names_the_model_that_a_run_would_download_and_use(monkeypatch):
    monkeypatch.setattr("pairgauge.embedding.embed.find_spec", lambda name: True)
    Path("words.txt").write_text("oak\nelm\nash\n")
    output = run("init words --items words.txt")
    assert "all-mpnet-base-v2, which the first run downloads" in output
    assert "\nfeatures: auto\n" in Path("words/campaign.yaml").read_text()
