"""Results from a file of ratings, with no campaign."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from pairgauge.answers import Histogram, Range, Scale
from pairgauge.files.ratings import Ratings
from pairgauge.files.results import PAYMENT_COLUMNS
from pairgauge.items import Item
from pairgauge.raters.profile import describe_groups, profile
from pairgauge.results import Results
from pairgauge.study import COLUMNS, Study


def estimate_ratings(
    name: str, ratings: Ratings, items: Sequence[Item], scale: Scale, **settings: Any
) -> Results:
    """`settings` are those of `Study`, with `estimator` and `seed` among them."""
    texts = [item.text or item.label for item in items]
    ids = [item.id for item in items]
    study = Study(ids, (scale.min, scale.max), scale.high, texts=texts, **settings)
    study.tell(ratings.rows)
    estimate = study.estimate()
    answers = _answers(ratings, scale)
    described = profile(estimate.answers, estimate.fit)
    groups = describe_groups(described["group"])
    summary = {
        "name": name,
        "state": "finished",
        "stopped_because": None,
        "platform": None,
        "simulated": False,
        "estimator": settings["estimator"],
        "seed": settings["seed"],
        "items": len(items),
        "raters": len(estimate.workers) if ratings.names_raters else None,
        "answers": len(answers),
        "spent": "0.00",
        "reserved": "0.00",
        "variance": estimate.variance(),
        "unasked_variance": estimate.unasked_variance(),
        "target": None,
        "notes": [*ratings.notes, *_unrated(ids, answers), *estimate.fit.notes, *groups],
    }
    raters = pd.DataFrame({"worker": estimate.workers, **described})
    return Results(name, items, scale, estimate, answers, summary, raters=raters)


def holds_an_estimate(folder: Path) -> bool:
    """Whether `estimate` wrote here. If it was cut short, only its empty payments.csv tells."""
    summary = folder / "summary.json"
    try:
        if not summary.exists():
            return (folder / "payments.csv").read_text().strip() == ",".join(PAYMENT_COLUMNS)
        return json.loads(summary.read_bytes())["platform"] is None
    except (OSError, ValueError, LookupError, TypeError):
        return False


def _answers(ratings: Ratings, scale: Scale) -> pd.DataFrame:
    given = [row[3] for row in ratings.rows]
    return pd.DataFrame(ratings.rows, columns=COLUMNS).assign(
        rating=[r if isinstance(r, float) else scale.centre(r) for r in given],
        low=[r.low if isinstance(r, Range) else float("nan") for r in given],
        high=[r.high if isinstance(r, Range) else float("nan") for r in given],
        histogram=pd.Series([r.weights if isinstance(r, Histogram) else None for r in given]),
    )


def _unrated(item_ids: Sequence[str], answers: pd.DataFrame) -> list[str]:
    rated = {*answers["a"].unique(), *answers["b"].unique()}
    if unrated := [item_id for item_id in item_ids if item_id not in rated]:
        return [
            f"No rating involves {len(unrated):,} of the items, such as {unrated[0]!r}. "
            "Their distances are guesses."
        ]
    return []
