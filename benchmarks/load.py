"""How quickly the rating page answers many simulated raters at once, while fits run beside it.

    python benchmarks/load.py [--raters 200] [--tasks 5] [--items 300] [--think 10]

Starts the real `pairgauge run` on a panel. Every rater is at work on a task for the whole run,
apart from the arrivals, which are spread over one thinking time. Exits 1 if an answer is lost.
"""

import argparse
import asyncio
import csv
import json
import random
import re
import resource
import sqlite3
import ssl
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import closing
from pathlib import Path

import httpx
import numpy as np

from pairgauge.campaign.platform import Reply
from pairgauge.questions.rating import RatingKind
from pairgauge_tasks.page.form import to_fields

PAIRS_PER_TASK = 20
PAIR = re.compile(r'name="seconds_\d+_(\d+)_(\d+)"')
NO_CERTIFICATES = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


class Load:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.draw = random.Random(1)
        self.points = np.random.default_rng(1).random((options.items, 3))
        self.seconds: defaultdict[str, list[float]] = defaultdict(list)
        self.sent: Counter[tuple[int, int, float]] = Counter()

    def write_campaign(self, folder: Path) -> Path:
        options = self.options
        names = "\n".join(f"{n},Item {n}" for n in range(options.items))
        (folder / "items.csv").write_text(f"id,label\n{names}\n")
        config = {
            "name": "load",
            "items": "items.csv",
            "question": {
                "prompt": "How different are these?",
                "scale": {"min": 0, "max": 10, "high": "different"},
            },
            "platform": {"kind": "panel", "invitations": options.raters, "linger_minutes": 0},
            "pay": {"per_task": 0.30, "pairs_per_task": PAIRS_PER_TASK},
            "budget": {"answers": options.raters * options.tasks * PAIRS_PER_TASK},
            "raters": {"max_tasks": options.tasks},
        }
        (folder / "campaign.yaml").write_text(json.dumps(config))
        return folder / "campaign.yaml"

    async def rater(self, link: str) -> None:
        think = self.options.think
        async with httpx.AsyncClient(timeout=60, verify=NO_CERTIFICATES, trust_env=False) as http:

            async def timed(name: str, method: str, url: str, **data: str) -> httpx.Response:
                began = time.perf_counter()
                response = await http.request(method, url, data=data or None)
                self.seconds[name].append(time.perf_counter() - began)
                return response if response.is_redirect else response.raise_for_status()

            await asyncio.sleep(self.draw.uniform(0, think))
            await timed("welcome", "GET", link)
            for _ in range(self.options.tasks):
                started = await timed("start", "POST", link)
                task = str(started.url.join(started.headers["location"]))
                page = await timed("task", "GET", task)
                replies = [self.reply(int(a), int(b)) for a, b in PAIR.findall(page.text)]
                await asyncio.sleep(think * self.draw.uniform(0.5, 1.5))
                await timed("submit", "POST", task, **to_fields(RatingKind(), replies))

    def reply(self, a: int, b: int) -> Reply:
        distance = np.linalg.norm(self.points[a] - self.points[b]) / 3**0.5
        rating = float(np.clip(round(10 * distance + self.draw.gauss(0, 1)), 0, 10))
        self.sent[min(a, b), max(a, b), rating] += 1
        return Reply((a, b), rating)

    async def everyone(self, links: list[str]) -> None:
        await asyncio.gather(*map(self.rater, links))


def read_rows(path: Path) -> list[dict[str, str]]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def count_fits(out: Path) -> int:
    with closing(sqlite3.connect(out / "ledger.sqlite")) as ledger:
        return int(ledger.execute("SELECT count(*) FROM rounds").fetchone()[0])


def measure(load: Load, folder: Path) -> int:
    """Runs the campaign, prints the figures, and gives the number of answers lost."""
    out = folder / "out"
    command = [sys.executable, "-m", "pairgauge_workers", "run", str(load.write_campaign(folder))]
    with subprocess.Popen([*command, "--out", str(out), "--yes"], stdout=subprocess.DEVNULL) as run:
        try:
            while not ((out / "invitations.csv").exists() and count_fits(out)):
                if run.poll() is not None:
                    sys.exit("pairgauge run ended before it served the page.")
                time.sleep(0.2)
            began = time.perf_counter()
            asyncio.run(load.everyone([row["link"] for row in read_rows(out / "invitations.csv")]))
            elapsed, fits = time.perf_counter() - began, count_fits(out) - 1
            run.wait(600)
        finally:
            run.kill()
    stored = Counter(
        (*sorted((int(row["a"]), int(row["b"]))), float(row["rating"]))
        for row in read_rows(out / "answers.csv")
    )
    lost = sum(max(0, count - stored[answer]) for answer, count in load.sent.items())
    print(f"{load.options.raters} raters for {elapsed:.0f} s, during which {fits} fits finished")
    print(f"{load.sent.total():,} answers sent, {stored.total():,} stored, {lost} lost")
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"The run used {used.ru_utime + used.ru_stime:.0f} s of CPU, start and end included")
    print(f"{'request':8} {'count':>6} {'median':>8} {'90%':>8} {'99%':>8}  (ms)")
    together = [each for times in load.seconds.values() for each in times]
    for name, times in {**load.seconds, "all": together}.items():
        figures = " ".join(f"{1000 * q:8.1f}" for q in np.quantile(times, [0.5, 0.9, 0.99]))
        print(f"{name:8} {len(times):6} {figures}")
    return lost


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--raters", type=int, default=200)
    parser.add_argument("--tasks", type=int, default=5, help="for each rater")
    parser.add_argument("--items", type=int, default=300)
    parser.add_argument("--think", type=float, default=10, help="mean seconds for a task")
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(1 if measure(Load(parser.parse_args()), Path(folder)) else 0)


if __name__ == "__main__":
    main()
