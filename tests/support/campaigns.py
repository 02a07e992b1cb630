"""Small made-up campaigns, and ways to drive them."""

import csv
import json
import time
from itertools import combinations
from pathlib import Path

import numpy as np
from scipy.spatial.distance import pdist, squareform

from pairgauge.campaign.ledger.database import Ledger, ledger_url
from pairgauge.campaign.ledger.tables import steps
from pairgauge.campaign.records import control, queue
from pairgauge.campaign.setup.enrolment import enrol
from pairgauge.campaign.setup.spec import CampaignSpec
from pairgauge.campaign.steps.executor import Executor
from pairgauge_tasks.platforms import platform_type


def true_distances(n_items):
    distances = pdist(np.random.default_rng(n_items).random((n_items, 2)))
    return distances / distances.max()


def write_campaign(folder, n_items=12, **settings):
    """Points in a square, rated from 0 to 10 by six simulated raters. None leaves a key out."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    ids = [f"p{number}" for number in range(n_items)]
    truth, rng = squareform(true_distances(n_items)), np.random.default_rng(0)
    write_rows(folder / "items.csv", [("id", "label"), *((i, f"Point {i}") for i in ids)])
    ratings = [
        (
            f"w{rater}",
            ids[a],
            ids[b],
            round(np.clip(10 * truth[a, b] + rng.normal(0, 0.5), 0, 10), 2),
        )
        for rater in range(6)
        for a, b in combinations(range(n_items), 2)
    ]
    write_rows(folder / "ratings.csv", [("worker", "a", "b", "rating"), *ratings])
    config = {
        "name": "points",
        "items": "items.csv",
        "question": {
            "prompt": "How far apart are these?",
            "scale": {"min": 0, "max": 10, "high": "different"},
        },
        "platform": {"kind": "sandbox"},
        "crowd": {"replay": "ratings.csv"},
        "pay": {"per_task": 0.30, "pairs_per_task": 10},
        "budget": {"answers": 100},
        "seed": 1,
        **settings,
    }
    path = folder / "campaign.yaml"
    path.write_text(json.dumps({k: v for k, v in config.items() if v is not None}, indent=1))
    return path


def write_rows(path, rows):
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)


def read_rows(path):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


class Driver:
    """An enrolled campaign whose steps a test runs by hand."""

    def __init__(self, path, out=None):
        self.out = Path(out or Path(path).parent / "out")
        self.ledger = Ledger(ledger_url(self.out))
        self.id = enrol(self.ledger, CampaignSpec.read(Path(path), platform_type), self.out).id
        self.executor = Executor(self.ledger, platform_type)
        self.platform.prepare()
        control.begin(self.campaign)

    @property
    def context(self):
        return self.executor.context(self.id)

    @property
    def campaign(self):
        return self.context.campaign

    @property
    def platform(self):
        return self.context.platform

    def step(self, *kinds):
        """Run the most urgent due batch, of these kinds if any are named. False if none is due."""
        with self.ledger.read() as connection:
            due = queue.due(connection, steps.c.campaign_id == self.id)
        batches = [batch for batch in due if not kinds or batch.kind in kinds]
        if batches:
            self.executor.run(batches[0])
        return bool(batches)

    def run_until(self, condition, seconds=120):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline, "the campaign made no progress"
            if not self.step():
                time.sleep(0.02)

    def finish(self):
        self.run_until(lambda: self.campaign.peek().state == "finished")
