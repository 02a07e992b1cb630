"""The dashboard's chart, drawn once for each new round."""

from functools import lru_cache

import numpy as np
from markupsafe import Markup

from pairgauge.results.summary import Summary


def error_chart(summary: Summary) -> Markup | None:
    points = tuple((float(point["spent"]), point["variance"]) for point in summary["curve"])
    target = summary["target"]["variance"] if summary["target"] else None
    return _draw(points, target) if len(points) > 1 else None


@lru_cache(maxsize=64)
def _draw(points: tuple[tuple[float, float], ...], target: float | None) -> Markup:
    from pairgauge.results.report.charts import error_by_spend

    spent, variances = np.array(points).T
    return error_by_spend(spent, variances, target)
