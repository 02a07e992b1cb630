"""A whole campaign on recorded ratings, embedded and on two Celery workers.

python -m benchmarks.campaign DATA_SET [--estimator tri-exp] [--answers 4000]
"""

import argparse
import json
import os
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd

from pairgauge.money import to_decimal
from pairgauge_workers.commands.common import open_campaign
from tests.support.command_line import Process
from tests.support.sandbox import check_books
from tests.support.services import Redis, wait_until


def write_campaign(data: Path, folder: Path, estimator: str, answers: int) -> Path:
    meta = json.loads((data / "meta.json").read_text())
    scale = {"min": meta["scale_min"], "max": meta["scale_max"], "high": meta["high_means"]}
    config = {
        "name": data.name,
        "items": str(data / "items.csv"),
        "question": {"prompt": "How alike are these?", "scale": scale},
        "platform": {"kind": "sandbox"},
        "crowd": {"replay": str(data / "ratings.csv")},
        "pay": {"per_task": "0.30", "pairs_per_task": 20},
        "budget": {"answers": answers},
        "estimator": estimator,
        "seed": 1,
    }
    (folder / "campaign.yaml").write_text(json.dumps(config))
    return folder / "campaign.yaml"


def run_embedded(path: Path, out: Path) -> None:
    with Process("run", path, "--out", out, log=path.with_name("run.log")) as run:
        assert run.popen.wait() == 0, run.output


def run_on_celery(path: Path, out: Path) -> None:
    with ExitStack() as stack:
        redis = Redis()
        stack.callback(redis.kill)
        os.environ["PAIRGAUGE_BROKER_URL"] = redis.url
        log = path.with_name("celery.log")
        assert Process("launch", path, "--out", out, log=log).popen.wait() == 0
        for _ in range(2):
            stack.enter_context(Process("worker", "--out", out, log=log))
        campaign = open_campaign(path, out)
        wait_until(lambda: campaign.peek().state == "finished", seconds=900)


def rmse(data: Path, path: Path, out: Path) -> float:
    """Against the mean of all recorded ratings of each pair."""
    scale = open_campaign(path, out).config.kind.scale
    ratings = pd.read_csv(data / "ratings.csv")
    ratings[["a", "b"]] = np.sort(ratings[["a", "b"]], axis=1)
    truth = ratings.groupby(["a", "b"])["rating"].mean()
    matrix = pd.read_csv(out / "matrix.csv", index_col=0).stack()
    return float(np.sqrt(np.mean((matrix[truth.index] - scale.distances(truth.to_numpy())) ** 2)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=lambda name: Path(name).resolve())
    parser.add_argument("--estimator", default="latent")
    parser.add_argument("--answers", type=int, default=4000)
    options = parser.parse_args()
    os.environ.update(AWS_ACCESS_KEY_ID="dummy", AWS_SECRET_ACCESS_KEY="dummy")
    os.environ.update(AWS_EC2_METADATA_DISABLED="true", AWS_DEFAULT_REGION="us-east-1")
    with tempfile.TemporaryDirectory() as folder:
        path = write_campaign(options.data, Path(folder), options.estimator, options.answers)
        for name, run in (("embedded", run_embedded), ("celery", run_on_celery)):
            out, began = Path(folder, name), time.perf_counter()
            run(path, out)
            seconds = time.perf_counter() - began
            campaign = open_campaign(path, out)
            print(
                f"{name}: {seconds:.1f} s, RMSE {rmse(options.data, path, out):.4f}, "
                f"spent {to_decimal(campaign.peek().spent)}, "
                f"balance fell by {to_decimal(check_books(campaign).spent)}"
            )


if __name__ == "__main__":
    main()
