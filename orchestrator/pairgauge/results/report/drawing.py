"""What the report's charts and the figures for print share: colours, and writing SVG."""

import colorsys
import io
import threading
import warnings

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from PIL import Image

from pairgauge.arrays import Floats
from pairgauge.results.analysis.structure import Structure

ACCENT, WARNING, INK, MUTED, RULE = "#2f5fd0", "#d9662b", "#1d2433", "#667085", "#e4e7ec"
NO_CLUSTER = "#98a2b3"
HEAT = colormaps["YlGnBu_r"]
MOST_PIXELS = 1_000
_CLUSTER_COLOURS = (
    *("#2f5fd0", "#e08a1e", "#1f9d78", "#d1456b", "#7a55c7", "#1b9fc4"),
    *("#8a6a3f", "#7fa321", "#c553b4", "#52627a", "#d9552b", "#b89b00"),
)
_GOLDEN_TURN = 0.381966
_LIGHTNESSES = (0.24, 0.64)
_one_at_a_time = threading.Lock()  # Matplotlib's settings are global.


def cluster_colour(number: int) -> str:
    """A different one for each cluster. Cluster 0 is none."""
    if number <= len(_CLUSTER_COLOURS):
        return (NO_CLUSTER, *_CLUSTER_COLOURS)[number]
    return to_hex(colorsys.hls_to_rgb(number * _GOLDEN_TURN % 1, _LIGHTNESSES[number % 2], 0.7))


def heat_cells(structure: Structure) -> Floats:
    """One cell for each pair, or for each block of pairs in a large matrix."""
    order = np.searchsorted(structure.leaves, structure.order)
    image = Image.fromarray(structure.among_leaves.matrix.astype(np.float32)[np.ix_(order, order)])
    image.thumbnail((MOST_PIXELS, MOST_PIXELS), Image.Resampling.BOX, reducing_gap=None)
    return np.asarray(image, np.float64)


def svg(figure: Figure, transparent: bool = False) -> str:
    text = io.StringIO()
    no_metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
    # Text stays text, and ids do not change from one export to the next.
    settings = rc_context({"svg.fonttype": "none", "svg.hashsalt": "pairgauge"})
    with _one_at_a_time, settings, warnings.catch_warnings():
        warnings.filterwarnings(
            "ignore", "Glyph|Matplotlib currently"
        )  # The viewer's fonts draw it.
        figure.savefig(text, format="svg", transparent=transparent, metadata=no_metadata)
    return text.getvalue()
