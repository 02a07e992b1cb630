"""Campaign summaries as Prometheus metrics."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from prometheus_client import CollectorRegistry, Gauge, generate_latest

from pairgauge.campaign.ledger.tables import CampaignState
from pairgauge.results.summary import Summary

SINGLE: dict[str, tuple[str, Callable[[Summary], Any]]] = {
    "answers": ("Answers stored.", lambda s: s["answers"]),
    "raters": ("People who have answered.", lambda s: s["raters"]),
    "variance": ("The variance at the last fit.", lambda s: s["variance"]),
    "forecast_error": ("The mean squared error on fresh answers.", lambda s: s["forecast_error"]),
    "attention": ("Things that need attention.", lambda s: len(s["attention"])),
    "oldest_step_seconds": ("The longest wait of a step.", lambda s: s["queue"]["oldest_seconds"]),
    "workers": (
        "Live Celery workers.",
        lambda s: len(s["workers"] or ()) if "workers" in s else None,
    ),
}
BY_STATE: dict[str, tuple[str, Callable[[Summary], Mapping[str, Any]]]] = {
    "campaign": (
        "1 for the campaign's state.",
        lambda s: {c: c == s["state"] for c in CampaignState},
    ),
    "money": (
        "Money, in the campaign's currency.",
        lambda s: {state: s.get(state) for state in ("spent", "reserved", "left", "owed")},
    ),
    "tasks": ("Tasks.", lambda s: s["tasks"]),
    "steps": (
        "Steps in the queue.",
        lambda s: (
            {"waiting": s["queue"]["depth"]}
            | {state: s["queue"].get(state) for state in ("running", "failing", "parked")}
        ),
    ),
}


def exposition(summaries: Sequence[Summary]) -> bytes:
    registry = CollectorRegistry()
    for name, (meaning, read) in SINGLE.items():
        gauge = Gauge(f"pairgauge_{name}", meaning, ["campaign"], registry=registry)
        for summary in summaries:
            if (value := read(summary)) is not None:
                gauge.labels(summary["name"]).set(value)
    for name, (meaning, read_states) in BY_STATE.items():
        gauge = Gauge(f"pairgauge_{name}", meaning, ["campaign", "state"], registry=registry)
        for summary in summaries:
            for state, value in read_states(summary).items():
                if value is not None:
                    gauge.labels(summary["name"], state).set(value)
    return generate_latest(registry)
