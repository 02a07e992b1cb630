"""The tables of a results folder, each made a piece at a time."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from pairgauge.arrays import Floats, Ints, NamedArrays, in_pieces, pair_items
from pairgauge.estimators.histogram import convolution
from pairgauge.results.analysis.structure import Structure
from pairgauge.results.contents import SIMULATED, Results
from pairgauge.results.distances import LEVEL
from pairgauge.results.estimate import Estimate
from pairgauge.results.writing import from_frame

ANSWER_COLUMNS = ["worker", "a", "b", "rating", "low", "high", "histogram"]
PAYMENT_COLUMNS = ["worker", "rater", "kind", "amount", "fee", "state"]
FULL_TABLES = ("distances", "matrix")
COMPACT_TABLES = ("asked-pairs", "nearest-neighbours")
DECIMALS = 6
_MATRIX_ROWS_AT_ONCE = 1_000

Pieces = Callable[[], Iterable[pa.Table]]


def tables(results: Results, full: bool = False) -> Iterator[tuple[str, Pieces]]:
    """Each table's name, and a function that makes it. `full` adds what a model stands for."""

    def whole(frame: pd.DataFrame) -> Pieces:
        return lambda: [from_frame(frame)]

    answers, raters = _answers(results.answers), results.raters
    if raters is not None and "origin" in raters and "is_simulated" not in answers:
        answers = marked(answers, set(raters["worker"][raters["origin"] == SIMULATED]))
    yield "answers", whole(answers)
    no_payments = pd.DataFrame(columns=PAYMENT_COLUMNS)
    yield "payments", whole(no_payments if results.payments is None else results.payments)
    yield "raters", whole(results.rater_table.round(DECIMALS))
    if results.rounds is not None:
        yield "rounds", whole(results.rounds)
    if results.trials is not None:
        yield "trials", whole(results.trials)
    if (estimate := results.estimate) is None:
        return
    if estimate.compact:
        yield "asked-pairs", lambda: _distances(estimate, _split(estimate.answers.asked()))
        if estimate.entities is None and (structure := estimate.structure):
            yield "nearest-neighbours", lambda: _neighbours(estimate, structure)
    if full or not estimate.compact:
        # The matrix first: the fit then has every pair at hand.
        yield "matrix", lambda: matrix_pieces(estimate.item_ids, estimate.matrix, DECIMALS)
        yield "distances", lambda: _distances(estimate, in_pieces(estimate.answers.n_pairs))
    yield "pdfs", lambda: _pdfs(estimate)
    if estimate.entities is not None:
        entities = {"id": list(map(str, estimate.item_ids)), "cluster": estimate.entities}
        yield "clusters", whole(pd.DataFrame(entities))


def matrix_pieces(item_ids: Sequence[Any], matrix: Floats, decimals: int) -> Iterator[pa.Table]:
    ids = [str(item_id) for item_id in item_ids]
    for start in range(0, len(ids), _MATRIX_ROWS_AT_ONCE):
        rows = slice(start, start + _MATRIX_ROWS_AT_ONCE)
        columns = np.ascontiguousarray(matrix[rows].T).round(decimals)
        yield pa.table([ids[rows], *columns], names=["id", *ids])


def _answers(answers: pd.DataFrame) -> pd.DataFrame:
    if "rating" not in answers:
        return answers
    extras = [column for column in answers.columns if column not in ANSWER_COLUMNS]
    table = answers.reindex(columns=ANSWER_COLUMNS + extras)
    weights = table["histogram"].dropna().map(lambda row: " ".join(str(float(w)) for w in row))
    return table.assign(histogram=weights.astype("string"))


def marked(answers: pd.DataFrame, simulated: Collection[str]) -> pd.DataFrame:
    """Simulated answers say so themselves, since their file may be copied without the others."""
    marks = answers["worker"].isin(simulated)
    return answers.assign(is_simulated=marks) if marks.any() else answers


def _split(pairs: Ints) -> Iterable[Ints]:
    """Always one piece at least, which gives the header."""
    return [pairs[rows] for rows in in_pieces(len(pairs))] or [pairs]


def _by_pair(
    estimate: Estimate, pieces: Iterable[Ints], columns: Callable[[Ints, Ints], NamedArrays]
) -> Iterator[pa.Table]:
    """`columns` is given some pairs, and how many answers each has."""
    ids = pa.array(map(str, estimate.item_ids))
    for pairs in pieces:
        (a, b), named = (
            pair_items(len(ids), pairs),
            columns(pairs, estimate.answers.counts_of(pairs)),
        )
        values = {name: column.round(DECIMALS) for name, column in named.items()}
        yield pa.table({"a": ids.take(a), "b": ids.take(b), **values})


def _distances(estimate: Estimate, pieces: Iterable[Ints]) -> Iterator[pa.Table]:
    def columns(pairs: Ints, counts: Ints) -> NamedArrays:
        mean, variance, _ = estimate.fit.marginals(pairs)
        low, high = estimate.fit.interval(LEVEL, pairs)
        return {"distance": mean, "sd": variance**0.5, "low": low, "high": high, "answers": counts}

    return _by_pair(estimate, pieces, columns)


def _neighbours(estimate: Estimate, structure: Structure) -> Iterator[pa.Table]:
    table = structure.neighbours.table(list(map(str, estimate.item_ids)), structure.mapped)
    yield from_frame(table.round(DECIMALS))


def _pdfs(estimate: Estimate) -> Iterator[pa.Table]:
    if (every_pdf := estimate.fit.pdfs) is not None:
        listed, pdfs = np.arange(len(every_pdf)), every_pdf
    elif estimate.answers.are_choices:  # No choice gives a pair a histogram.
        listed, pdfs = np.empty(0, np.int64), np.empty((0, estimate.options.buckets))
    else:
        listed, pdfs = convolution.aggregate(estimate.answers, estimate.options.buckets)

    def columns(pairs: Ints, counts: Ints) -> NamedArrays:
        buckets = enumerate(pdfs[np.searchsorted(listed, pairs)].T, 1)
        return {"known": counts.clip(max=1), **{f"p{number}": each for number, each in buckets}}

    return _by_pair(estimate, _split(listed), columns)
