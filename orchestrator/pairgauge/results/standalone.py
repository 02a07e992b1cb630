"""The results of an estimate that belongs to no campaign."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from pairgauge.answer_frames import as_frame
from pairgauge.answers import UNNAMED
from pairgauge.errors import InputError
from pairgauge.items import Item
from pairgauge.raters.profile import describe_groups, profile
from pairgauge.results.contents import EARLIER, SIMULATED, Results, unrated_notes
from pairgauge.results.estimate import Estimate
from pairgauge.results.folder import RESULT_FILES, write_results
from pairgauge.results.summary import build_summary, stored_summary
from pairgauge.results.tables import PAYMENT_COLUMNS

_NOBODY = f"{UNNAMED}1"


def results_of(
    name: str,
    estimate: Estimate,
    items: Sequence[Item],
    rows: Sequence[tuple[Any, ...]],
    names_raters: bool,
    notes: Sequence[str] = (),
    simulated: Collection[str] = (),
) -> Results:
    """`simulated` names the workers who are known not to be people."""
    described = profile(estimate.answers, estimate.fit)
    features = estimate.settings.features
    raters = pd.DataFrame({"worker": estimate.workers, **described})
    if (is_simulated := raters["worker"].isin(simulated)).any():
        raters["origin"] = is_simulated.map({True: SIMULATED, False: EARLIER})
    summary = build_summary(
        name=name,
        simulated=bool(is_simulated.any()),
        kind=estimate.settings.kind,
        estimator=estimate.told.estimator,
        population=estimate.settings.population,
        features=features.description if features else None,
        seed=estimate.settings.seed,
        items=len(items),
        raters=len(estimate.workers) if names_raters else None,
        answers=len(rows),
        variance=estimate.variance(),
        unasked_variance=estimate.unasked_variance(),
        crowd_variance=estimate.crowd_variance(),
        r_hat=estimate.r_hat,
        feature_share=estimate.feature_share,
        notes=[
            *notes,
            *(features.notes if features else ()),
            *unrated_notes(estimate),
            *estimate.fit.notes,
            *describe_groups(described["group"]),
        ],
    )
    answers = as_frame(rows, estimate.told.kind)
    return Results(name, items, estimate, answers, summary, raters=raters)


def save_estimate(
    estimate: Estimate, folder: Path, items: Sequence[Item], formats: Sequence[str]
) -> None:
    """Files hold ids and workers as text."""
    check_folder(folder)
    ids = _as_text("items", estimate.item_ids)
    workers = _as_text("workers", [_NOBODY if each is None else each for each in estimate.workers])
    given = {item.id: item for item in items}
    if given and (missing := [item_id for item_id in ids if item_id not in given]):
        raise InputError(f"`items` lacks {missing[0]!r}. Give every item of the study, or none.")
    texts = estimate.settings.texts or [""] * len(ids)
    listed = [given.get(i) or Item(i, text=text) for i, text in zip(ids, texts, strict=True)]
    size, name_of = estimate.told.kind.size, dict(zip(estimate.workers, workers, strict=True))
    rows = [
        (name_of[worker], *map(str, rest[:size]), *rest[size:])
        for worker, *rest in estimate.told.rows()
    ]
    in_text = replace(estimate, _item_ids=ids, _workers=workers)
    name = folder.resolve().name
    write_results(folder, results_of(name, in_text, listed, rows, workers != [_NOBODY]), formats)


def check_folder(out: Path, inputs: Sequence[Path] = ()) -> None:
    """Refuse, before the work, a folder where the results would replace anything but their like."""
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file. Give a folder for the results.")
    remedy = "Give another folder for the results."
    present = [out / name for name in RESULT_FILES if (out / name).exists()]
    for source in filter(Path.exists, inputs):
        if any(map(source.samefile, present)):
            raise InputError(f"The results would overwrite {source}. {remedy}")
    if any(out.glob("ledger.*")):
        raise InputError(f"{out} belongs to a campaign. {remedy}")
    if present and not _holds_an_estimate(out):
        raise InputError(
            f"The results would overwrite {present[0]}, which is not from an earlier estimate. "
            f"{remedy}"
        )


def _holds_an_estimate(folder: Path) -> bool:
    """Whether an estimate was written here. If it was cut short, only its payments.csv tells."""
    if (folder / "summary.json").exists():
        return stored_summary(folder).get("platform", "") is None
    payments = folder / "payments.csv"
    return (
        payments.is_file() and payments.read_bytes().strip() == ",".join(PAYMENT_COLUMNS).encode()
    )


def _as_text(what: str, names: Sequence[Any]) -> list[str]:
    texts = pd.Index(list(map(str, names)))
    if texts.has_duplicates:
        twice = texts[texts.duplicated()][0]
        raise InputError(f"Two {what} would both be written as {twice!r}. Rename one.")
    return texts.to_list()
