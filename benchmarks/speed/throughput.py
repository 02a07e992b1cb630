"""Posting, collecting and approving assignments, against a plain sequential boto3 loop

Each side has a sandbox process of its own, and sends the same pages. Our time is that of a whole
`pairgauge run`: starting, planning, the durable ledger and the result files are all in it.
"""

import tempfile
import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.speed.processes import duration, measure, serving
from benchmarks.speed.sheet import Sheet
from pairgauge.campaign.setup.spec import CampaignSpec
from pairgauge.money import to_cents
from pairgauge_tasks.mturk.documents import write_question
from pairgauge_tasks.mturk.hit_type import hit_type
from pairgauge_tasks.page.hit import hit_page
from pairgauge_tasks.platforms import platform_type
from tests.support.campaigns import read_rows, write_campaign
from tests.support.sandbox import OPENING_BALANCE, requester

N_ITEMS, PAGE = 60, 20
CALLS_PER_SECOND = 200
"""Our limit where the sandbox plays a distant service. The plain loop has none."""


def campaign(folder: Path, assignments: int, latency: float, **platform: object) -> Path:
    return write_campaign(
        folder,
        N_ITEMS,
        platform=platform or {"kind": "sandbox"},
        crowd={"replay": "ratings.csv", "faults": {"latency_seconds": latency}},
        pay={"per_task": 0.30, "pairs_per_task": PAGE},
        budget={"answers": assignments * PAGE},
        # One round with the cheapest estimator, so that the calls are measured and not the fits.
        mode="offline",
        tasks_per_round=min(assignments, 10_000),
        estimator="bl-random",
        selection="random",
    )


@contextmanager
def sandbox(file: Path, assignments: int) -> Iterator[str]:
    """Gives its address, and checks afterwards that every assignment was paid for."""
    arguments = ("sandbox", file, "--port", 0, "--state", file.with_name("state"))
    with serving(*arguments, log=file.with_name("sandbox.log")) as (_, url):
        yield url
        balance = to_cents(requester(url).get_account_balance()["AvailableBalance"])
        assert OPENING_BALANCE - balance == 36 * assignments


def plain_loop(folder: Path, assignments: int, latency: float) -> float:
    file = campaign(folder, assignments, latency)
    spec = CampaignSpec.read(file, platform_type)
    pairs = [(first, first + PAGE) for first in range(PAGE)]
    question = write_question(hit_page(spec.config, spec.items, pairs, str))
    with sandbox(file, assignments) as url:
        client, began = requester(url), time.perf_counter()
        kind = client.create_hit_type(**hit_type(spec.config, None))["HITTypeId"]
        hits = [
            client.create_hit_with_hit_type(
                HITTypeId=kind, LifetimeInSeconds=86_400, Question=question
            )["HIT"]["HITId"]
            for _ in range(assignments)
        ]
        for hit in hits:
            [work] = client.list_assignments_for_hit(HITId=hit)["Assignments"]
            client.approve_assignment(AssignmentId=work["AssignmentId"])
        return time.perf_counter() - began


def pairgauge_run(folder: Path, assignments: int, latency: float) -> float:
    rate = CALLS_PER_SECOND if latency else None
    with sandbox(campaign(folder, assignments, latency), assignments) as url:
        platform = {"kind": "mturk", "endpoint": url, "calls_per_second": rate}
        file = campaign(folder, assignments, latency, **platform)
        command = "pairgauge", "run", file, "--out", folder / "out"
        seconds = measure(*command, patience=60 + assignments // 10).seconds
    paid = [row for row in read_rows(folder / "out/payments.csv") if row["state"] == "paid"]
    assert len(paid) == assignments
    return seconds


def run(options: Namespace, sheet: Sheet) -> None:
    for latency in options.latency:
        with tempfile.TemporaryDirectory() as folder:
            ours = pairgauge_run(Path(folder, "ours"), options.assignments, latency)
            plain = plain_loop(Path(folder, "plain"), options.assignments, latency)
        delay = f"{1000 * latency:.0f} ms added to each call" if latency else "no delay"
        sheet.against(
            f"Post, collect and pay {options.assignments:,} assignments, with {delay}",
            duration(ours),
            f"A plain boto3 loop: {duration(plain)}, or {plain / ours:.2f} times as long",
        )
