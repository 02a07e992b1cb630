"""CPU time and peak memory at the stated limits. Every input and rater is simulated.

python -m benchmarks.limits [estimate choices campaign offline export refit full]
"""

import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import numpy as np
import pandas as pd
import psutil

from benchmarks.speed.inputs import PAGE, SCALE, Inputs
from benchmarks.speed.processes import measure, peak_megabytes, serving
from pairgauge import Study
from pairgauge.arrays import pair_count
from pairgauge.campaign.ledger.tables import TaskState, tasks
from pairgauge.items import MAX_ITEMS
from pairgauge.results.analysis.lookup import Modelled
from pairgauge.results.model_file import MODEL_FILE, StoredModel
from pairgauge.results.summary import stored_summary
from pairgauge.settings import MAX_ASKED
from pairgauge_workers.commands.common import open_campaign
from tests.support.command_line import Process
from tests.support.services import wait_until

CHECKED_ITEMS, CHECKED_PAIRS = 200, 4_000_000
Lines = Iterator[str]

_SAVE = """
import sys, pandas as pd, pairgauge
folder, kind = sys.argv[1:]
ids = pd.read_csv(f"{folder}/items.csv")["id"]
rows = pd.read_csv(f"{folder}/{'ratings' if kind == 'rating' else 'choices'}.csv")
study = pairgauge.Study(ids, *[(1, 7), "different"] * (kind == "rating"), kind=kind)
study.tell(rows)
study.estimate().save(f"{folder}/saved")
"""


def estimate(folder: Path) -> Lines:
    for answers in (500, 100_000):
        inputs = _inputs(folder, MAX_ITEMS, answers)
        yield _cost(f"estimate, {answers:,} answers", *_estimating(inputs))
        saving = "python", "-c", _SAVE, inputs.folder, "rating"
        yield _cost(f"Estimate.save with its fit, {answers:,} answers", *saving)
    yield from _accuracy(inputs.folder / "results")


def choices(folder: Path) -> Lines:
    for answers in (500, 100_000):
        inputs = _inputs(folder, MAX_ITEMS, answers)
        inputs.write_choices()
        saving = "python", "-c", _SAVE, inputs.folder, "triplet"
        yield _cost(f"Estimate.save with its fit, {answers:,} triplets", *saving)


def full(folder: Path) -> Lines:
    inputs = _inputs(folder, MAX_ITEMS, 500)
    yield _cost("estimate --format full, 500 answers", *_estimating(inputs), "--format", "full")
    size = sum(file.stat().st_size for file in (inputs.folder / "results").iterdir())
    yield f"Its files: {size / 1e9:.1f} GB"


def campaign(folder: Path) -> Lines:
    """The larger campaign starts from earlier ratings, and buys one round."""
    one_round = {"ratings": "ratings.csv", "budget": {"answers": 2 * PAGE}, "tasks_per_round": 2}
    for answers, settings in ((500, {}), (100_000, one_round)):
        inputs = _inputs(folder, MAX_ITEMS, answers)
        file, out = inputs.campaign("main", **settings), ("--out", inputs.folder / "out")
        yield _cost(f"check, {answers:,} answers", "pairgauge", "check", file)
        for command in ("run", "status", "export"):
            yield _cost(f"{command}, {answers:,} answers", "pairgauge", command, file, *out)
        with serving("serve", file, *out, log=inputs.folder / "serve.log") as (server, url):
            with httpx.Client(timeout=600, follow_redirects=True, trust_env=False) as http:
                for path in ("/", "/campaigns/main"):
                    http.get(httpx.URL(url).copy_with(path=path)).raise_for_status()
            yield f"serve and two pages, {answers:,} answers: {_so_far(server)}"


def offline(folder: Path) -> Lines:
    """Killed once while it plans, and then run until 400 tasks are posted."""
    inputs = _inputs(folder, MAX_ITEMS, 500)
    settings = {"mode": "offline", "budget": {"answers": MAX_ASKED}, "tasks_per_round": None}
    file, out = inputs.campaign("offline", crowd={"raters": 0}, **settings), folder / "offline"

    def posted() -> int:
        opened = open_campaign(file, out)
        with opened.ledger.read() as connection:
            return opened.count(connection, tasks, tasks.c.state == TaskState.OPEN)

    with Process("run", file, "--out", out, log=folder / "offline.log"):
        wait_until((out / "pairgauge.log").exists, seconds=600)
    with Process("run", file, "--out", out, log=folder / "offline.log") as process:
        while posted() < 400 and process.popen.poll() is None:
            time.sleep(2)
        yield f"run with a budget of {MAX_ASKED:,} answers, {posted()} tasks: {_so_far(process)}"


def export(folder: Path) -> Lines:
    inputs = _inputs(folder, 300, 1_000_000)
    settings = {"ratings": "ratings.csv", "budget": {"answers": 2 * PAGE}, "tasks_per_round": 2}
    where = inputs.campaign("main", **settings), "--out", inputs.folder / "out"
    measure("pairgauge", "run", *where)
    yield _cost("export, 300 items and 1,000,000 answers", "pairgauge", "export", *where)


def refit(folder: Path) -> Lines:
    inputs = _inputs(folder, 3_000, 1_000_000)
    study, rows = (
        Study(pd.read_csv(inputs.items)["id"], SCALE, "different"),
        pd.read_csv(inputs.ratings),
    )
    study.tell(rows[:-PAGE])
    study.estimate()
    study.tell(rows[-PAGE:])
    for name, work in (
        (
            "Refit of 3,000 items and 1,000,000 answers after a page",
            lambda: study.estimate().variance(),
        ),
        ("The next page's questions", lambda: study.ask(PAGE)),
        ("Every pair, which neither needed", lambda: study.estimate().matrix),
    ):
        began = time.process_time()
        work()
        yield f"{name}: {time.process_time() - began:.1f} s of CPU"


def _accuracy(results: Path) -> Lines:
    """The shortlists against whole rows, and the mean variance against a far larger sample."""
    model, rng = StoredModel.read(results / MODEL_FILE).model, np.random.default_rng
    items = rng(0).permutation(MAX_ITEMS)[:CHECKED_ITEMS]
    rows, _ = Modelled(model).between(items[:, None], np.arange(MAX_ITEMS))
    exact = rows.argsort(axis=1)[:, 1:6]
    listed = pd.read_csv(results / "nearest-neighbours.csv")["neighbour"].str.removeprefix("item-")
    found = listed.astype(int).to_numpy().reshape(MAX_ITEMS, -1)[items]
    yield f"Shortlists find {(exact[:, :, None] == found[:, None]).any(axis=2).mean():.1%}"
    _, variance = model.moments(rng(1).integers(pair_count(MAX_ITEMS), size=CHECKED_PAIRS))
    yield f"The variance is {stored_summary(results)['variance'] / variance.mean() - 1:.2%} off"


def _inputs(folder: Path, n_items: int, answers: int) -> Inputs:
    inputs = Inputs(folder / f"{n_items}-{answers}", n_items, answers)
    inputs.folder.mkdir(exist_ok=True)
    inputs.write()
    return inputs


def _estimating(inputs: Inputs) -> tuple[object, ...]:
    given = inputs.ratings, "--items", inputs.items, "--scale", *SCALE, "--high", "different"
    return "pairgauge", "estimate", *given, "--out", inputs.folder / "results"


def _cost(name: str, program: object, *arguments: object) -> str:
    cost = measure(str(program), *arguments)
    return f"{name}: {cost.cpu_seconds:.1f} s of CPU, {cost.megabytes:,.0f} MB"


def _so_far(process: Process) -> str:
    seconds = sum(psutil.Process(process.popen.pid).cpu_times()[:2])
    return f"{seconds:.1f} s of CPU, {peak_megabytes(process.popen.pid):,.0f} MB"


def main() -> None:
    parts = {
        part.__name__: part for part in (estimate, choices, campaign, offline, export, refit, full)
    }
    if unknown := set(sys.argv[1:]) - set(parts):
        raise SystemExit(f"There is no part {min(unknown)!r}.\n{__doc__}")
    for name in sys.argv[1:] or parts:
        with TemporaryDirectory() as folder:
            for line in parts[name](Path(folder)):
                print(line, flush=True)


if __name__ == "__main__":
    main()
