"""The object in summary.json, which `status --json` prints too. Money is a decimal string."""

import json
from pathlib import Path
from typing import Any, Required, TypedDict, Unpack, cast


class Queue(TypedDict):
    """How many steps are waiting (`depth`), running, failing and parked."""

    depth: int
    oldest_seconds: float
    running: int
    failing: int
    parked: int


class Projection(TypedDict):
    """What more it is likely to take to reach the target."""

    answers: int
    money: str
    seconds: int


class CurvePoint(TypedDict):
    """The totals and the variance at one round."""

    answers: int
    spent: str
    variance: float


class Share(TypedDict):
    """Some of the raters, and their answers."""

    raters: int
    answers: int


class RealError(TypedDict):
    """Over all pairs: the RMSE against the truth and by the model, and the 90% intervals' cover."""

    error: float
    claimed: float
    coverage: float
    share_asked: float


class ResultFiles(TypedDict):
    """Where a campaign's results go, and the command that brings them up to date."""

    folder: str
    report: str | None
    """None until it has been written."""
    is_current: bool
    command: str


class Summary(TypedDict, total=False):
    """The keys, in the file's order. An estimate from a file of ratings has only some of them."""

    name: Required[str]
    state: str
    stopped_because: str | None
    attention: list[str]
    platform: str | None
    simulated: bool
    mode: str
    kind: Required[str]
    """The kind of question, which says what a distance means."""
    estimator: Required[str]
    population: Required[str]
    features: Required[str | None]
    """Where they came from, and their size."""
    seed: Required[int]
    items: Required[int]
    raters: Required[int | None]
    """None for ratings from a file that does not say who gave them."""
    answers: Required[int]
    earlier: Share
    """The part of `raters` and `answers` that the campaign started from."""
    excluded: Share
    """The part that the user has left out of the estimate."""
    round: int
    currency: str | None
    spent: str
    reserved: str
    left: str | None
    owed: str
    budget: dict[str, Any]
    tasks: dict[str, int]
    queue: Queue
    variance: float | None
    unasked_variance: float | None
    forecast_error: float | None
    forecast_expected: float | None
    crowd_variance: float | None
    """The part of `variance` that only more raters remove."""
    r_hat: float | None
    feature_share: float | None
    """How much of the distances' variance the features explain. None if the fit used none."""
    real: RealError
    """Only in the results of a simulation whose truth is known."""
    target: dict[str, Any] | None
    to_target: Projection | None
    raters_needed: int | None
    """The fewest that could meet the target, if `crowd_variance` alone is above it."""
    curve: list[CurvePoint]
    ledger_format: int
    notes: list[str]
    """Only in an estimate from a file of ratings."""
    item_order: str
    """Only there too, as "ratings", if no list of the items gave their order."""
    join_url: str | None
    """Only in `status`, as are `workers` and `results`."""
    workers: list[str] | None
    results: ResultFiles


def build_summary(**facts: Unpack[Summary]) -> Summary:
    """A summary of these facts. By default it is finished, with no platform, money or target."""
    known = dict.fromkeys(["stopped_because", "platform", "target"])
    known |= {"state": "finished", "simulated": False, "spent": "0.00", "reserved": "0.00", **facts}
    return cast(Summary, {key: known[key] for key in Summary.__annotations__ if key in known})


def stored_summary(folder: Path) -> dict[str, Any]:
    """What the folder's summary.json holds. Nothing, if it is missing or is not a JSON object."""
    try:
        stored = json.loads((folder / "summary.json").read_bytes())
    except (OSError, ValueError):
        return {}
    return stored if isinstance(stored, dict) else {}


def distance_in_words(kind: str) -> str | None:
    """What a distance means, if the answers are choices."""
    chance = {
        "triplet": "with one of the two items as the anchor, a random third item is chosen over "
        "the other",
        "odd-one-out": "beside a random third item, one of the two is called the odd one",
    }.get(kind)
    return chance and f"A pair's distance is the chance that, {chance}."


def features_in_words(summary: Summary) -> str | None:
    """The features and how far they were trusted. None if there are none."""
    if (features := summary["features"]) is None:
        return None
    if (share := summary["feature_share"]) is None:
        return f"{features}, which no fit has used"
    return f"{features}, which explain {share:.0%} of the distances' variance"
