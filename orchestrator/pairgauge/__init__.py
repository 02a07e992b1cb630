"""Learn the distance between every pair of items from people's ratings of a few pairs."""

from pairgauge.answers import Histogram, Range
from pairgauge.errors import InputError
from pairgauge.estimate import Estimate
from pairgauge.study import Study

__all__ = ["Estimate", "Histogram", "InputError", "Range", "Study"]
