"""What is known of the items before anyone rates them: vectors, or distances from a machine."""

from typing import Literal

Metric = Literal["euclidean", "cosine"]
