"""The report's charts, drawn by Matplotlib. No text from users or raters goes into them."""

import io

import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib import colormaps, rc_context
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, StrMethodFormatter
from PIL import Image

from pairgauge.arrays import Bools, Floats, Ints
from pairgauge.results.report.pictures import data_url

ACCENT, WARNING, MUTED, RULE = "#2f5fd0", "#d9662b", "#667085", "#e4e7ec"
CLUSTER_COLOURS = (
    *("#2f5fd0", "#e08a1e", "#1f9d78", "#d1456b", "#7a55c7", "#1b9fc4"),
    *("#8a6a3f", "#7fa321", "#c553b4", "#52627a", "#d9552b", "#b89b00"),
)
_SHADES = colormaps["YlGnBu_r"](np.linspace(0, 1, 64))
HEAT_SCALE = ", ".join(to_hex(tuple(shade)) for shade in _SHADES[::9])
_MOST_PIXELS = 1_000
_MOST_MARKERS = 30


def heat_map(matrix: Floats, order: Ints, farthest: float) -> str:
    """One pixel for each pair, or for each block of pairs in a large matrix."""
    image = Image.fromarray(matrix.astype(np.float32)[np.ix_(order, order)])
    image.thumbnail((_MOST_PIXELS, _MOST_PIXELS), Image.Resampling.BOX, reducing_gap=None)
    levels = np.asarray(image) / (farthest or 1) * (len(_SHADES) - 1)
    shaded = Image.fromarray(levels.round().astype(np.uint8))
    shaded.putpalette((_SHADES[:, :3] * 255).round().astype(np.uint8).tobytes())
    return data_url(shaded, "png")


def dendrogram(tree: Floats, order: Ints, colours: list[str], clusters: Ints) -> Markup:
    """Leaves on the right, one for each row of the heat map."""
    n_items = len(order)
    rows, heights = np.argsort(order).tolist(), [0.0] * n_items
    shades, groups, links = list(colours), clusters.tolist(), []
    for first, second, height, _ in tree.tolist():
        a, b = int(first), int(second)
        links.append(
            [(heights[a], rows[a]), (height, rows[a]), (height, rows[b]), (heights[b], rows[b])]
        )
        rows.append((rows[a] + rows[b]) / 2)
        heights.append(height)
        is_within = groups[a] is not None and groups[a] == groups[b]
        groups.append(groups[a] if is_within else None)
        shades.append(shades[a] if is_within else "#98a2b3")
    figure = Figure(figsize=(3, 9))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(1.02 * max(heights) or 1, 0))
    axes.set(ylim=(n_items - 0.5, -0.5))
    axes.set_axis_off()
    width = 1.4 if n_items <= 150 else 0.7
    axes.add_collection(LineCollection(links, colors=shades[n_items:], linewidths=width))
    return _svg(figure, 'preserveAspectRatio="none" ')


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
    return _svg(figure)


def _svg(figure: Figure, attributes: str = "") -> Markup:
    text = io.StringIO()
    no_metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
    # Text stays text, and ids do not change from one export to the next.
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "pairgauge"}):
        figure.savefig(text, format="svg", transparent=True, metadata=no_metadata)
    return Markup(f"<svg {attributes}{text.getvalue().partition('<svg ')[2]}")
