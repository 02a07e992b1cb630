"""Learn the distance between every pair of items from people's ratings of a few pairs."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from pairgauge.answers import Histogram, Range
from pairgauge.errors import InputError
from pairgauge.estimate import Estimate
from pairgauge.study import Study

__all__ = [
    "Columns",
    "Estimate",
    "Histogram",
    "InputError",
    "Range",
    "Study",
    "read_items",
    "read_ratings",
    "read_results",
]

if TYPE_CHECKING:
    from pairgauge.files.items import read_items
    from pairgauge.files.layouts import Columns
    from pairgauge.files.ratings import read_ratings
    from pairgauge.files.saved import read_results
else:
    # Loaded on first use, so that `import pairgauge` needs NumPy alone.
    _READERS = {
        "Columns": "layouts",
        "read_items": "items",
        "read_ratings": "ratings",
        "read_results": "saved",
    }

    def __getattr__(name: str) -> object:
        if name not in _READERS:
            raise AttributeError(f"module 'pairgauge' has no attribute {name!r}")
        return resolve_name(f"pairgauge.files.{_READERS[name]}:{name}")
