"""Results from a file of ratings, with no campaign."""

import json
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from pairgauge.errors import InputError
from pairgauge.inputs.ratings import Ratings
from pairgauge.items import Item
from pairgauge.raters.profile import describe_groups, profile
from pairgauge.results.contents import Results
from pairgauge.results.estimate import Estimate
from pairgauge.results.folder import PAYMENT_COLUMNS, RESULT_FILES
from pairgauge.results.summary import build_summary
from pairgauge.scale import Histogram, Range, Scale
from pairgauge.study import Study


def estimate_ratings(name: str, study: Study, ratings: Ratings, items: Sequence[Item]) -> Results:
    """`study` is a new one, of these items."""
    study.tell(ratings.rows)
    estimate = study.estimate()
    answers = _answers(ratings, study.scale)
    described = profile(estimate.answers, estimate.fit)
    groups = describe_groups(described["group"])
    features = estimate.settings.features
    summary = build_summary(
        name=name,
        estimator=study.estimator,
        population=estimate.settings.population,
        features=features.description if features else None,
        seed=estimate.settings.seed,
        items=len(items),
        raters=len(estimate.workers) if ratings.names_raters else None,
        answers=len(answers),
        variance=estimate.variance(),
        unasked_variance=estimate.unasked_variance(),
        crowd_variance=estimate.crowd_variance(),
        r_hat=estimate.r_hat,
        feature_share=estimate.feature_share,
        notes=[
            *ratings.notes,
            *(features.notes if features else ()),
            *_unrated(items, answers, estimate),
            *estimate.fit.notes,
            *groups,
        ],
    )
    raters = pd.DataFrame({"worker": estimate.workers, **described})
    return Results(name, items, study.scale, estimate, answers, summary, raters=raters)


def check_folder(out: Path, inputs: Sequence[Path]) -> None:
    """Refuse, before the work, a folder where the results would replace anything but their like."""
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file. Give --out a folder.")
    present = [out / name for name in RESULT_FILES if (out / name).exists()]
    for source in filter(Path.exists, inputs):
        if any(map(source.samefile, present)):
            raise InputError(f"The results would overwrite {source}. Give another --out folder.")
    if any(out.glob("ledger.*")):
        raise InputError(f"{out} belongs to a campaign. Give another --out folder.")
    if present and not _holds_an_estimate(out):
        raise InputError(
            f"The results would overwrite {present[0]}, which is not from an earlier estimate. "
            "Give another --out folder."
        )


def _holds_an_estimate(folder: Path) -> bool:
    """Whether `estimate` wrote here. If it was cut short, only its empty payments.csv tells."""
    summary = folder / "summary.json"
    try:
        if not summary.exists():
            return (folder / "payments.csv").read_text().strip() == ",".join(PAYMENT_COLUMNS)
        return json.loads(summary.read_bytes())["platform"] is None
    except (OSError, ValueError, LookupError, TypeError):
        return False


def _answers(ratings: Ratings, scale: Scale) -> pd.DataFrame:
    table = pd.DataFrame(ratings.rows, columns=["worker", "a", "b", "rating"])
    given = table["rating"].to_list()
    vague = {row: rating for row, rating in enumerate(given) if not isinstance(rating, float)}
    for row, rating in vague.items():
        given[row] = scale.centre(rating)
    ranges = {row: rating for row, rating in vague.items() if isinstance(rating, Range)}
    weights = {row: each.weights for row, each in vague.items() if isinstance(each, Histogram)}
    return table.assign(
        rating=given,
        low=pd.Series({row: rating.low for row, rating in ranges.items()}, dtype=float),
        high=pd.Series({row: rating.high for row, rating in ranges.items()}, dtype=float),
        histogram=pd.Series(weights, dtype=object),
    )


def _unrated(items: Sequence[Item], answers: pd.DataFrame, estimate: Estimate) -> list[str]:
    rated = {*answers["a"].unique(), *answers["b"].unique()}
    if unrated := [item.id for item in items if item.id not in rated]:
        return [
            f"No rating involves {len(unrated):,} of the items, such as {unrated[0]!r}. "
            f"Their distances are guesses{' from any features' * bool(estimate.feature_share)}."
        ]
    return []
