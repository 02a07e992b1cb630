"""Every command, the Python API and every page, with peak memory"""

import tempfile
from argparse import Namespace
from collections import defaultdict
from itertools import chain
from pathlib import Path

from benchmarks.speed import commands, pages, python
from benchmarks.speed.inputs import Inputs
from benchmarks.speed.processes import Cost

ANSWERS_BY_ITEMS = {30: 1000, 300: 100_000, 3000: 1_000_000}


def run(options: Namespace) -> None:
    rows: defaultdict[str, list[Cost]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:  # So that no timing includes compiling.
        warm_up = Inputs(Path(folder), 30, 1000)
        warm_up.write()
        list(commands.on_ratings(warm_up))
    for n_items in options.items:
        with tempfile.TemporaryDirectory() as folder:
            inputs = Inputs(Path(folder), n_items, ANSWERS_BY_ITEMS[n_items])
            inputs.write()
            for name, cost in chain(
                commands.on_ratings(inputs),
                python.timings(inputs),
                commands.on_a_campaign(inputs),
                pages.timings(inputs),
            ):
                print(f"{n_items:,} items, {name}: {cost}", flush=True)
                rows[name].append(cost)
    sizes = [f"{n:,} items, {ANSWERS_BY_ITEMS[n]:,} answers" for n in options.items]
    print()
    for cells in (["", *sizes], ["---"] * (len(sizes) + 1), *([n, *c] for n, c in rows.items())):
        print(f"| {' | '.join(map(str, cells))} |")
