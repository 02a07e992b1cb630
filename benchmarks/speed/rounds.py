"""The cost of an online round, apart from its fit"""

import io
import tempfile
import time
from argparse import Namespace
from collections.abc import Callable
from contextlib import redirect_stdout
from itertools import pairwise
from statistics import median
from typing import Any
from unittest import mock

from benchmarks.speed.sheet import Sheet
from pairgauge import Study
from pairgauge.campaign.records import rounds
from pairgauge_workers.embedded import run_to_end
from tests.support.campaigns import Driver, write_campaign

N_ITEMS, PAGE, PARTS = 40, 10, 5


def run(options: Namespace, sheet: Sheet) -> None:
    """The loop of `pairgauge run`, with the default estimator and the sandbox."""
    fitting, marks = 0.0, []

    def as_fit(method: Callable[..., Any]) -> Callable[..., Any]:
        def timed(*arguments: Any) -> Any:
            nonlocal fitting
            began = time.perf_counter()
            result = method(*arguments)
            fitting += time.perf_counter() - began
            return result

        return timed

    def marked(*arguments: Any, record: Callable[..., None] = rounds.record) -> None:
        marks.append((time.perf_counter() - fitting, fitting))
        record(*arguments)

    settings = {
        "mode": "online",
        "pay": {"per_task": 0.10, "pairs_per_task": PAGE},
        "budget": {"answers": options.rounds * PAGE},
    }
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.multiple(Study, estimate=as_fit(Study.estimate), ask=as_fit(Study.ask)),
        mock.patch.object(rounds, "record", marked),
        redirect_stdout(io.StringIO()),
    ):
        run_to_end(Driver(write_campaign(folder, N_ITEMS, **settings)).campaign)
    costs = [(b[0] - a[0], b[1] - a[1]) for a, b in pairwise(marks)]
    size = options.rounds // PARTS
    parts = [costs[first : first + size] for first in range(0, options.rounds, size)]
    for at, job in enumerate(("A round without its fit", "Its fit")):
        medians = ", ".join(f"{1000 * median(cost[at] for cost in part):.0f}" for part in parts)
        sheet.against(f"{job}, in each fifth of {options.rounds:,} online rounds", f"{medians} ms")
