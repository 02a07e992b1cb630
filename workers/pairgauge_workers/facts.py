"""A summary in words. The terminal and the dashboard both show these."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Literal

from pairgauge.results.summary import RealError, ResultFiles, Summary, features_in_words

STOP_REASONS = {
    "budget": "the budget is used",
    "target": "the target is met",
    "exhausted": "nobody is left who may answer",
    "user": "you stopped it",
}


def headline(summary: Summary) -> str:
    reason = STOP_REASONS.get(summary["stopped_because"] or "")
    return f"{summary['state']}: {reason}" if reason else summary["state"]


def progress_line(summary: Summary) -> str:
    return (
        f"round {summary['round']}: {summary['answers']:,} answers, "
        f"{summary['currency']}{summary['spent']} spent, error {_error(summary)}"
        + (f", forecast error {_forecast(summary)}" if summary["forecast_error"] else "")
    )


def facts(summary: Summary) -> Iterator[tuple[str, str]]:
    sign, budget = summary["currency"], summary["budget"]
    tasks, queue = summary["tasks"], summary["queue"]
    yield "Round", f"{summary['round']} ({summary['mode']}, {summary['estimator']})"
    yield "Answers", _counts(summary, "answers")
    yield "Raters", _counts(summary, "raters", ", simulated" * summary["simulated"])
    money = f"{sign}{summary['spent']} spent, {sign}{summary['reserved']} reserved"
    if budget["money"] is not None:
        money += f", {sign}{summary['left']} left of {sign}{budget['money']}"
    yield "Money", money
    if float(summary["owed"]):
        yield "Owed to raters", f"{sign}{summary['owed']}"
    if features := features_in_words(summary):
        yield "Features", features
    yield "Error", _error(summary)
    if crowd := summary["crowd_variance"]:
        needed = summary["raters_needed"]
        advice = f"; the target needs at least {needed:,}" if needed else ""
        yield "Rater sampling", f"variance {crowd:.2g}, which only more raters remove{advice}"
    if summary["r_hat"] is not None:
        yield "Convergence", f"R-hat {summary['r_hat']:.2f}"
    if summary["forecast_error"] is not None:
        yield "Forecast error", _forecast(summary)
    if ahead := summary["to_target"]:
        cost = f"{ahead['answers']:,} more answers, {sign}{ahead['money']}"
        yield "To the target", f"about {cost} and {duration(ahead['seconds'])}"
    yield "Tasks", ", ".join(f"{n:,} {state.replace('_', ' ')}" for state, n in tasks.items())
    oldest = f" (the oldest for {duration(queue['oldest_seconds'])})" if queue["depth"] else ""
    others = "{running:,} running, {failing:,} failing, {parked:,} parked".format_map(queue)
    yield "Steps", f"{queue['depth']:,} waiting{oldest}, {others}"
    if "workers" in summary:
        workers = summary["workers"]
        yield "Celery workers", "unknown" if workers is None else ", ".join(workers) or "none"
    if summary["join_url"]:
        yield "Raters join at", summary["join_url"]


def report_advice(files: ResultFiles) -> str:
    """Where the report is, or how to get it."""
    if files["report"] is None:
        return f"`{files['command']}` writes it, from the answers so far"
    return files["report"] + ("" if files["is_current"] else f" (`{files['command']}` updates it)")


def against_truth(real: RealError) -> str:
    return (
        f"Against the simulated raters' truth, the real error is {real['error']:.3f}, where the "
        f"model claims {real['claimed']:.3f}. The 90% intervals hold {real['coverage']:.0%} of the "
        f"distances, and {real['share_asked']:.0%} of the possible questions were asked."
    )


def moment(epoch_seconds: float) -> str:
    return f"{datetime.fromtimestamp(epoch_seconds, UTC):%Y-%m-%d %H:%M:%S} UTC"


def _counts(summary: Summary, what: Literal["answers", "raters"], remark: str = "") -> str:
    """The budget's limit is on what the campaign itself brings in."""
    earlier, excluded = summary["earlier"][what], summary["excluded"][what]
    own, limit = (summary[what] or 0) - earlier, summary["budget"][what]
    return (
        (f"{own:,}{remark}" if limit is None else f"{own:,} of {limit:,}{remark}")
        + f", and {earlier:,} earlier" * bool(earlier)
        + f"; {excluded:,} excluded" * bool(excluded)
    )


def _error(summary: Summary) -> str:
    variance, target = summary["variance"], summary["target"]
    if variance is None:
        return "not estimated yet"
    text = f"{variance**0.5:.3f} (variance {variance:.2g}"
    return f"{text}, {target['over']} target {target['variance']:g})" if target else f"{text})"


def _forecast(summary: Summary) -> str:
    error, expected = summary["forecast_error"] or 0, summary["forecast_expected"] or 0
    return f"{error**0.5:.3f} on fresh answers ({expected**0.5:.3f} expected)"


def duration(seconds: float) -> str:
    for unit, length in (("days", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{seconds:.0f} s"
