"""The map, the heat map and the dendrogram as labelled Matplotlib figures. Sizes are in points."""

from collections.abc import Callable, Sequence
from typing import Any
from unicodedata import east_asian_width

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pairgauge.arrays import Floats
from pairgauge.results.analysis.structure import Structure
from pairgauge.results.report import drawing
from pairgauge.text import NOT_XML

MOST_NAMED = 400
"""With more items, the figures label the clusters."""
LONGEST_LABEL = 40
_FONT, _ROW, _MARGIN, _INCH = 8.0, 10.0, 44.0, 72.0
_SMALLEST_SIDE = 300.0
_LETTER, _WIDE = (0.62, 0.78), "MWmw@%\N{HORIZONTAL ELLIPSIS}"
_AROUND = np.array([(0, -1), (0, 1), (1, 0), (-1, 0), (1, 1), (-1, 1), (1, -1), (-1, -1)])


def plot(name: str, structure: Structure, names: Sequence[str], axes: Axes | None) -> Axes:
    """On these axes, or on a new pyplot figure."""
    labels = list(map(_label, names))
    if axes is None:
        from matplotlib import pyplot

        axes = _sized(pyplot.figure(), name, structure, labels)
    _DRAW[name](axes, structure, labels)
    return axes


def svg_files(structure: Structure, names: Sequence[str]) -> dict[str, str]:
    """The text of each figure, by the name of its file."""
    labels = list(map(_label, names))
    sheets = {name: (figure := Figure(), _sized(figure, name, structure, labels)) for name in _DRAW}
    for name, (_, axes) in sheets.items():
        _DRAW[name](axes, structure, labels)
    return {f"{name}.svg": drawing.svg(figure) for name, (figure, _) in sheets.items()}


def _sized(figure: Figure, name: str, structure: Structure, labels: Sequence[str]) -> Axes:
    """Axes with room for the labels at their full size."""
    rows = _row_labels(structure, labels)
    room = max(_letters(text) for _, text in rows) * _FONT + _ROW
    side = max(_SMALLEST_SIDE, _ROW * len(structure.order) if _names_items(structure) else 600)
    span = float(np.clip(60 * len(structure.mapped) ** 0.5, 400, 1000))
    left, bottom, width, height, right = {
        "map": (_ROW, _MARGIN, span, 0.75 * span, _ROW),
        "heat-map": (room, room, side, side, 2 * _MARGIN),
        "dendrogram": (2 * _ROW, _MARGIN, _SMALLEST_SIDE, side, room),
    }[name]
    across, up = left + width + right, bottom + height + _ROW
    figure.set_size_inches(across / _INCH, up / _INCH)
    return figure.add_axes((left / across, bottom / up, width / across, height / up))


def _draw_map(axes: Axes, structure: Structure, labels: Sequence[str]) -> None:
    points, clusters = structure.points, structure.clusters[structure.mapped]
    size = _size(axes)
    widest = max(_letters(labels[at]) for at in structure.mapped) * _FONT
    inner = size - np.minimum([widest + 2 * _ROW, 5 * _ROW], size / 2)
    per_unit = float(np.min(inner / np.maximum(np.ptp(points, axis=0), 1e-3)))
    middle = (points.max(axis=0) + points.min(axis=0)) / 2
    low, high = middle - size / per_unit / 2, middle + size / per_unit / 2
    axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), xticks=[], yticks=[], aspect="equal")
    edges = list(map(drawing.cluster_colour, clusters))
    faces = [edge if cluster else "white" for edge, cluster in zip(edges, clusters, strict=True)]
    is_few = len(points) <= MOST_NAMED
    axes.scatter(
        points[:, 0], points[:, 1], 24 if is_few else 4, faces, edgecolors=edges, linewidths=0.6
    )
    if is_few:
        names = [labels[at] for at in structure.mapped]
        for name, (x, y) in zip(
            names, _spots(points * per_unit, names, np.array([low, high]) * per_unit), strict=True
        ):
            _write(axes, x / per_unit, y / per_unit, name, ha="center", fontsize=_FONT)
    else:
        for cluster in range(1, clusters.max() + 1):
            box = {"boxstyle": "round", "fc": "white", "ec": drawing.cluster_colour(cluster)}
            x, y = np.median(points[clusters == cluster], axis=0)
            _write(axes, x, y, f"Cluster {cluster}", ha="center", fontsize=_FONT, bbox=box)
    caption = f"Metric scaling of the distances, with stress {structure.stress:.2f}."
    caption += " Colours are clusters." * bool(clusters.max() > 1)
    caption += "\nHollow items are placed by their features alone." * (not clusters.all())
    axes.set_xlabel(caption, fontsize=_FONT + 1)


def _spots(points: Floats, names: Sequence[str], corners: Floats) -> Floats:
    """Each name's centre: of eight places round its point and in the map, the clearest."""
    centres = np.concatenate([points, points])
    halves = np.concatenate([np.full_like(points, 3), np.zeros_like(points)])
    for at, name in enumerate(names, len(points)):
        half = np.array([_letters(name), 1.1]) * _FONT / 2
        places = (centres[at] + _AROUND * (half + 3.5)).clip(corners[0] + half, corners[1] - half)
        overlaps = (half + halves[:at] - np.abs(places[:, None] - centres[:at])).clip(0)
        centres[at], halves[at] = places[overlaps.prod(axis=2).sum(axis=1).argmin()], half
    return centres[len(points) :]


def _draw_heat_map(axes: Axes, structure: Structure, labels: Sequence[str]) -> None:
    count, cells = len(structure.order), drawing.heat_cells(structure)
    extent = (-0.5, count - 0.5, count - 0.5, -0.5)
    image = axes.imshow(cells, drawing.HEAT, vmin=0, extent=extent, interpolation="none")
    axes.set(xticks=[], yticks=[])
    side = _size(axes).min()
    gap, font = 3 * count / side, _row_font(structure, side)
    for row, text in _row_labels(structure, labels):
        _write(axes, -0.5 - gap, row, text, ha="right", fontsize=font)
        turned = {"rotation": 90, "rotation_mode": "anchor"}
        _write(axes, row, count - 0.5 + gap, text, ha="right", fontsize=font, **turned)
    tall = min(1, _SMALLEST_SIDE / side)
    key = axes.inset_axes((1 + _ROW / side, 1 - tall, _ROW / side, tall))
    axes.figure.colorbar(image, key, label=f"Distance{_sampled(structure)}")


def _draw_dendrogram(axes: Axes, structure: Structure, labels: Sequence[str]) -> None:
    corners, clusters = structure.links()
    lines = np.concatenate([corners, np.full((len(corners), 1, 2), np.nan)], axis=1)
    for cluster in np.unique(clusters):
        across, down = lines[clusters == cluster].reshape(-1, 2).T
        width = 1.2 if _names_items(structure) else 0.4
        axes.plot(across, down, color=drawing.cluster_colour(cluster), linewidth=width)
    farthest, (width, height) = 1.02 * corners[..., 0].max() or 1, _size(axes)
    axes.set(xlim=(farthest, 0), ylim=(len(structure.order) - 0.5, -0.5), yticks=[])
    axes.set_xlabel(f"Mean distance between the merged groups{_sampled(structure)}")
    axes.spines[["left", "right", "top"]].set_visible(False)
    for row, text in _row_labels(structure, labels):
        _write(axes, -3 * farthest / width, row, text, fontsize=_row_font(structure, height))


_DRAW: dict[str, Callable[[Axes, Structure, Sequence[str]], None]] = {
    "map": _draw_map,
    "heat-map": _draw_heat_map,
    "dendrogram": _draw_dendrogram,
}


def _sampled(structure: Structure) -> str:
    count, of = len(structure.leaves), len(structure.rated)
    return f",\nfor a sample of {count:,} of {of:,} items" * (count < of)


def _names_items(structure: Structure) -> bool:
    return len(structure.order) <= MOST_NAMED


def _row_labels(structure: Structure, labels: Sequence[str]) -> list[tuple[float, str]]:
    if _names_items(structure):
        return [(row, labels[at]) for row, at in enumerate(structure.order)]
    clusters = structure.clusters[structure.order]
    rows = {cluster: np.flatnonzero(clusters == cluster) for cluster in np.unique(clusters)}
    fewest = len(clusters) * _FONT / 600  # A thinner band has no room for a label.
    return [(float(at.mean()), f"Cluster {n}") for n, at in rows.items() if len(at) >= fewest]


def _row_font(structure: Structure, height: float) -> float:
    return min(_FONT, 0.9 * height / len(structure.order)) if _names_items(structure) else _FONT


def _size(axes: Axes) -> Floats:
    return np.array(axes.bbox.size, np.float64) * _INCH / float(axes.figure.dpi)


def _write(axes: Axes, x: float, y: float, text: str, **style: Any) -> None:
    axes.text(x, y, text, va="center", color=drawing.INK, parse_math=False, **style)


def _label(name: str) -> str:
    line = " ".join(NOT_XML.sub(" ", name).split())
    return (
        line
        if len(line) <= LONGEST_LABEL
        else f"{line[: LONGEST_LABEL - 1]}\N{HORIZONTAL ELLIPSIS}"
    )


def _letters(text: str) -> float:
    """A text's width, in font sizes."""
    return sum(
        1 if letter in _WIDE or east_asian_width(letter) in "WF" else _LETTER[letter.isupper()]
        for letter in text
    )
