"""The report's figures in words: its tiles, its caveats and the bill."""

from collections.abc import Iterable, Iterator
from decimal import Decimal
from functools import partial
from math import ceil, log10

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from pairgauge.arrays import pair_items
from pairgauge.results.contents import SIMULATED, Results, unrated_notes
from pairgauge.results.estimate import Estimate
from pairgauge.results.report.provenance import Provenance
from pairgauge.text import counted


def listed(parts: Iterable[str]) -> str:
    *first, last = parts
    return f"{', '.join(first)} and {last}" if first else last


def question_noun(estimate: Estimate) -> str:
    kind = estimate.told.kind
    return kind.noun if kind.rated else "triplet" if kind.anchors else "triple"


def money(results: Results, amount: Decimal | str, places: int = 2) -> str:
    return f"{results.summary.get('currency') or ''}{Decimal(amount):,.{places}f}"


def percentage(share: float) -> str:
    """With enough decimals that only none is 0% and only all is 100%."""
    margin = min(share, 1 - share)
    return f"{share:.{max(0, ceil(-log10(margin)) - 1) if margin else 0}%}"


def unsent_pay(results: Results) -> Decimal:
    """What raters have earned and is not among `spent` yet, with its fees."""
    return _total(results, ["amount", "fee"], "due", "unfunded")


def _total(results: Results, columns: list[str], *states: str) -> Decimal:
    if (payments := results.payments) is None:
        return Decimal()
    cells = payments.loc[payments["state"].isin(states), columns].to_numpy().ravel()
    return sum(map(Decimal, map(str, cells)), Decimal())


def simulation(results: Results, record: Provenance) -> str | None:
    """A badge, if any rater is or will be simulated, or the money is."""
    if not (results.summary["simulated"] or SIMULATED in record.sources):
        return "No real money" if results.is_play_money else None
    some = (
        "Some simulated" if SIMULATED in record.sources and len(record.sources) > 1 else "Simulated"
    )
    return f"{some} raters{', no real money' * (results.payments is not None)}"


def tiles(results: Results, estimate: Estimate, record: Provenance) -> Iterator[tuple[str, str]]:
    """The counts are those of summary.json."""
    summary, kind, n_items = results.summary, estimate.told.kind, len(results.items)
    yield f"{n_items:,}", "records" if kind.of_records else "items"
    if (entities := estimate.entities) is not None and record.used.answers:
        yield f"{len(np.unique(entities)):,}", f"entities{' so far' * (not estimate.fit.settled)}"
    for name in ("answers", "raters"):
        parts = [(summary.get("earlier"), "earlier"), (summary.get("excluded"), "excluded")]
        among_them = "".join(
            f", {part[name]:,} {word}" for part, word in parts if part and part[name]
        )
        if (count := summary[name]) is not None:
            yield f"{count:,}", (name.removesuffix("s") if count == 1 else name) + among_them
    yield (
        percentage(record.questions / kind.count(n_items)),
        f"of {question_noun(estimate)}s answered",
    )
    if entities is None and record.used.answers:
        yield f"±{estimate.variance() ** 0.5:.3f}", "typical error, by the model"
        if real := summary.get("real"):
            yield f"±{real['error']:.3f}", "real error, in this simulation"
    if results.payments is not None:
        yield money(results, summary["spent"]), "spent"


def caveats(results: Results, estimate: Estimate, record: Provenance) -> Iterator[str]:
    """What a reader must know before believing anything below."""
    if results.is_made_up and SIMULATED in record.sources:
        yield (
            "The simulated raters answered from a made-up geometry. Their answers, and what is "
            "drawn from them here, say nothing about your items."
        )
    if estimate.entities is None and (structure := estimate.structure):
        if structure.error > (spread := structure.spread):
            yield (
                f"The distances differ from each other (sd {spread:.3f}) by less than their "
                f"typical error ({structure.error:.3f}), so the map and the neighbours may be "
                "largely chance."
            )
        if (parts := _unconnected_sets(estimate)) > 1 and estimate.feature_share is None:
            yield (
                f"The answers fall into {parts:,} sets of items that no answer connects. The "
                "distances between those sets are guesses."
            )
    unrated = unrated_notes(estimate) if estimate.rated.any() else []
    notes = results.summary.get("notes", [*unrated, *estimate.fit.notes])
    yield from (note for note in notes if note not in results.private_notes)
    if count := len(results.private_notes):
        yield (
            f"summary.json has {counted(count, 'note')} on what was left out or assumed in reading "
            "the answers. Such notes can name raters, so this page omits them."
        )


def _unconnected_sets(estimate: Estimate) -> int:
    answers = estimate.answers
    a, b = pair_items(answers.n_items, answers.pair)
    if answers.are_choices:
        a, b = answers.choices[:, :-1].ravel(), answers.choices[:, 1:].ravel()
    graph = coo_array((np.ones(len(a)), (a, b)), shape=(answers.n_items, answers.n_items))
    return int(connected_components(graph, directed=False)[0] - (~estimate.rated).sum())


def bill(results: Results, record: Provenance) -> list[tuple[str, str]]:
    """Lines that say where the money went. There are none for ratings that came from a file."""
    if results.payments is None:
        return []
    summary, total = results.summary, partial(_total, results)
    spent, unsent = Decimal(summary["spent"]), unsent_pay(results)
    amounts = {
        "Spent": spent,
        "Of which fees paid": total(["fee"], "paid"),
        "Of which owed to raters": total(["amount"], "owed"),
        "Earned, and still to be paid": unsent,
        "Reserved for other work": Decimal(summary["reserved"]) - total(["amount", "fee"], "due"),
        "Left in the budget": Decimal(summary.get("left") or 0),
    }
    lines = [
        (name, money(results, sum_)) for name, sum_ in amounts.items() if sum_ or name == "Spent"
    ]
    if spent + unsent and record.collected:
        each = money(results, (spent + unsent) / record.collected, 4)
        added = counted(record.collected, "new answer")  # Checks and skips are paid for as well.
        lines.append((f"For each of the {added} in answers.csv", each))
    return lines
