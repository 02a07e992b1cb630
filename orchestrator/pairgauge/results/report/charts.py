"""The report's charts, drawn by Matplotlib. No text from users or raters goes into them."""

import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, StrMethodFormatter
from PIL import Image

from pairgauge.arrays import Bools, Floats
from pairgauge.results.analysis.structure import Structure
from pairgauge.results.report.drawing import (
    ACCENT,
    HEAT,
    MUTED,
    RULE,
    WARNING,
    cluster_colour,
    heat_cells,
    svg,
)
from pairgauge.results.report.media import picture_url

_SHADES = HEAT(np.linspace(0, 1, 64))
HEAT_SCALE = ", ".join(to_hex(tuple(shade)) for shade in _SHADES[::9])
_MOST_MARKERS = 30


def heat_map(structure: Structure) -> tuple[str, float]:
    """The picture, and the distance that its lightest shade stands for."""
    cells = heat_cells(structure)
    levels = cells / (cells.max() or 1) * (len(_SHADES) - 1)
    shaded = Image.fromarray(levels.round().astype(np.uint8))
    shaded.putpalette((_SHADES[:, :3] * 255).round().astype(np.uint8).tobytes())
    return picture_url(shaded, "png"), float(cells.max())


def branches(structure: Structure) -> dict[str, str]:
    """The dendrogram's SVG paths by colour: from 0 to 1 across, and one unit a leaf down."""
    corners, clusters = structure.links()
    across = (1 - corners[..., 0] / (1.02 * corners[..., 0].max() or 1)).round(3).tolist()
    down = (corners[..., 1] + 0.5).round(1).tolist()
    paths = [f"M{x[0]} {y[0]}H{x[1]}V{y[2]}H{x[3]}" for x, y in zip(across, down, strict=True)]
    return {
        cluster_colour(cluster): "".join(paths[at] for at in np.flatnonzero(clusters == cluster))
        for cluster in np.unique(clusters)
    }


def learning_curve(rounds: pd.DataFrame, target: float | None) -> Markup:
    axes = _axes("Answers", "Error, on distances from 0 to 1")
    for column, label, colour, dashes in (
        ("variance", "Error of the distances, by the model", ACCENT, "-"),
        ("forecast_error", "Miss on fresh answers", WARNING, "-"),
        ("forecast_expected", "Miss that the model expected", WARNING, ":"),
    ):
        errors = rounds[column].astype(float) ** 0.5
        if errors.notna().any():
            marker = "o" if dashes == "-" and len(rounds) <= _MOST_MARKERS else ""
            axes.plot(rounds["answers"], errors, dashes + marker, c=colour, ms=3.5, label=label)
    axes.xaxis.set(major_locator=MaxNLocator(6, integer=True))
    axes.xaxis.set(major_formatter=StrMethodFormatter("{x:,.0f}"))
    return _with_target(axes, target)


def error_by_spend(spent: Floats, variances: Floats, target: float | None) -> Markup:
    axes = _axes("Spent" if spent.any() else "Round", "Error, on distances from 0 to 1")
    across = spent if spent.any() else np.arange(len(spent))
    marker = "o" if len(spent) <= _MOST_MARKERS else ""
    axes.plot(across, np.sqrt(variances), f"-{marker}", c=ACCENT, ms=3.5, label="Error")
    return _with_target(axes, target)


def _with_target(axes: Axes, target: float | None) -> Markup:
    if target:
        axes.axhline(target**0.5, color=MUTED, linestyle="--", linewidth=1, label="Target")
    axes.set(xlim=(0, None), ylim=(0, 1.25 * axes.get_ylim()[1]))
    return _with_legend(axes)


def rater_agreement(agreement: Floats, doubted: Bools) -> Markup:
    axes = _axes("Correlation of a rater's answers with the estimate", "Raters")
    edges = np.linspace(min(0, np.floor(agreement.min() * 10) / 10), 1, 31)
    for among, label, colour in (
        (np.ones_like(doubted), "Raters who count", ACCENT),
        (doubted, "Flagged or excluded", WARNING),
    ):
        if among.any():
            counts, _ = np.histogram(agreement[among].clip(-1, 1), edges)
            axes.stairs(counts, edges, fill=True, color=colour, label=label)
    axes.set(ylim=(0, 1.25 * axes.get_ylim()[1]))
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    return _with_legend(axes)


def _axes(across: str, up: str) -> Axes:
    axes = Figure(figsize=(6, 3.7)).add_axes((0.11, 0.14, 0.86, 0.84), axisbelow=True)
    axes.set_xlabel(across, color=MUTED)
    axes.set_ylabel(up, color=MUTED)
    axes.tick_params(colors=MUTED, length=0, pad=6)
    axes.spines[:].set_visible(False)
    axes.grid(axis="y", color=RULE)
    return axes


def _with_legend(axes: Axes) -> Markup:
    axes.legend(loc="upper right", labelcolor=MUTED, fontsize=9, edgecolor="none")
    figure = axes.get_figure(root=True)
    assert figure is not None
    return Markup(f"<svg {svg(figure, transparent=True).partition('<svg ')[2]}")
