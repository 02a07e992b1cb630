"""Every command, the Python API and every page, at three sizes, with peak memory."""

from argparse import Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.speed import commands, pages, python, shapes
from benchmarks.speed.inputs import Inputs
from benchmarks.speed.sheet import Column, Sheet

ANSWERS_BY_ITEMS = {23: 700, 30: 1000, 170: 5100, 300: 100_000, 1100: 33_000, 3000: 1_000_000}
STAGES = (commands.on_files, python.timings, commands.on_a_campaign, pages.timings)


def run(options: Namespace, sheet: Sheet) -> None:
    with TemporaryDirectory() as folder, sheet.attempt("compiling"):
        python.compile_kernels(_written(Inputs(Path(folder), 12, 400)))
    for n_items in options.items:
        column = Column(sheet, f"{n_items:,} items")
        with TemporaryDirectory() as folder, sheet.attempt(column.name):
            inputs = _written(Inputs(Path(folder), n_items, ANSWERS_BY_ITEMS[n_items]))
            for stage in STAGES:
                with sheet.attempt(f"{stage.__module__}.{stage.__name__}, {column.name}"):
                    stage(inputs, column)


def _written(inputs: Inputs) -> Inputs:
    inputs.write()
    inputs.write_choices()
    inputs.write_features()
    shapes.write(inputs)
    return inputs
