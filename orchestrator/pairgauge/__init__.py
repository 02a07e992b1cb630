"""Learn the distance between every pair of items from people's ratings of a few pairs."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pairgauge.comparison.comparing import compare as compare
    from pairgauge.embedding.embed import embed as embed
    from pairgauge.errors import InputError as InputError
    from pairgauge.features.features import Features as Features
    from pairgauge.inputs.features import read_features as read_features
    from pairgauge.inputs.items import read_items as read_items
    from pairgauge.inputs.layout import Columns as Columns
    from pairgauge.inputs.ratings import read_ratings as read_ratings
    from pairgauge.replication.group_test import compare_groups as compare_groups
    from pairgauge.replication.reliability import reliability as reliability
    from pairgauge.replication.subsets import estimates_by as estimates_by
    from pairgauge.results.estimate import Estimate as Estimate
    from pairgauge.results.saved import read_results as read_results
    from pairgauge.scale import Histogram as Histogram
    from pairgauge.scale import Range as Range
    from pairgauge.study import Study as Study
else:
    # Loaded on first use, so that a command waits only for the libraries that it needs.
    _HOMES = {
        "Columns": "inputs.layout",
        "Estimate": "results.estimate",
        "Features": "features.features",
        "Histogram": "scale",
        "InputError": "errors",
        "Range": "scale",
        "Study": "study",
        "compare": "comparison.comparing",
        "compare_groups": "replication.group_test",
        "embed": "embedding.embed",
        "estimates_by": "replication.subsets",
        "read_features": "inputs.features",
        "read_items": "inputs.items",
        "read_ratings": "inputs.ratings",
        "read_results": "results.saved",
        "reliability": "replication.reliability",
    }
    __all__ = list(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'pairgauge' has no attribute {name!r}")
        return getattr(import_module(f"pairgauge.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return [*globals(), *_HOMES]
