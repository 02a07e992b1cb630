"""What is known of the items before anyone rates them: vectors, or distances from a machine."""

from typing import Literal

Content = Literal["image", "color", "text"]
"""The part of an item that is embedded."""
Metric = Literal["euclidean", "cosine"]
