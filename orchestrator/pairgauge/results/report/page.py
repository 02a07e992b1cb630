"""Putting the report together."""

import base64
import hashlib
import re
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from scipy.cluster.hierarchy import leaves_list, optimal_leaf_ordering

from pairgauge.arrays import Floats, Ints, largest, pair_items
from pairgauge.items import Item
from pairgauge.results.analysis import clusters, neighbourhoods
from pairgauge.results.analysis.coordinates import embed, stress
from pairgauge.results.analysis.neighbours import nearest
from pairgauge.results.contents import LEVEL, Results
from pairgauge.results.estimate import Estimate
from pairgauge.results.report import charts, wording
from pairgauge.results.report.pictures import thumbnails
from pairgauge.results.summary import features_in_words

NEIGHBOURS = 5
LISTED = 8
_LONGEST_NAME = 80
_MOST_ORDERED = 400
_MAP_SHAPE = np.array([4, 3])
_IS_COLOUR = re.compile(r"#(?:[0-9a-fA-F]{3}){1,2}").fullmatch
_MAP_FILL = 0.87
_FEWEST_FOR_NEIGHBOURHOODS = 20
_TEMPLATES = Environment(
    loader=PackageLoader("pairgauge.results.report", "assets"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


@dataclass(frozen=True)
class Mark:
    """How one item is drawn: by its picture, its own colour or its cluster's."""

    name: str
    colour: str
    picture: str
    is_plain: bool


def render(results: Results, estimate: Estimate) -> str:
    tree = clusters.tree(estimate.matrix)
    groups = estimate.entities
    if groups is None:
        groups = clusters.cut(tree, clusters.natural_count(estimate.matrix, tree))
    if len(groups) <= _MOST_ORDERED:
        tree = optimal_leaf_ordering(tree, estimate.condensed)
    order = leaves_list(tree).astype(np.int64)
    members = [order[groups[order] == group] for group in dict.fromkeys(groups[order])]
    members.sort(key=len, reverse=True)
    shades = np.empty(len(groups), dtype=object)
    for number, positions in enumerate(members):
        shades[positions] = charts.CLUSTER_COLOURS[number % len(charts.CLUSTER_COLOURS)]
    pictures = thumbnails(results.items, results.read_media)
    marks = [_mark(item, shades[at], pictures.get(at, "")) for at, item in enumerate(results.items)]
    script = (files("pairgauge.results.report") / "assets" / "report.js").read_text("utf-8")
    farthest = float(estimate.matrix.max())
    return _TEMPLATES.get_template("report.html").render(
        name=results.name,
        prompt=results.prompt,
        summary=results.summary,
        notes=results.summary.get("notes", estimate.fit.notes),
        features=features_in_words(results.summary),
        tiles=_tiles(results, estimate),
        marks=marks,
        map=_map(estimate),
        order=order.tolist(),
        heat_map=charts.heat_map(estimate.matrix, order, farthest),
        heat_scale=charts.HEAT_SCALE,
        farthest=farthest,
        dendrogram=charts.dendrogram(tree, order, shades.tolist(), groups),
        clusters=[(shades[group[0]], _typical_first(estimate.matrix, group)) for group in members],
        are_entities=estimate.entities is not None,
        uncertain=_least_certain(estimate),
        curve=_curve(results),
        raters=_raters(results) if results.names_raters else None,
        bill=wording.bill(results),
        methods=wording.methods(results, estimate),
        counted=wording.counted,
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _mark(item: Item, cluster_colour: str, picture: str) -> Mark:
    # Duplicates share a name, and may share every field.
    name = f"{item.id}: {item.full_text}" if item.fields else item.label or item.text or item.id
    if len(name) > _LONGEST_NAME:
        name = name[: _LONGEST_NAME - 1] + "\N{HORIZONTAL ELLIPSIS}"
    own = next(filter(_IS_COLOUR, (item.color, item.label, item.id)), None)
    return Mark(name, own or cluster_colour, picture, is_plain=not (own or picture))


def _tiles(results: Results, estimate: Estimate) -> list[tuple[str, str]]:
    tiles = [(f"{len(results.items):,}", "items"), (f"{len(estimate.answers):,}", "answers")]
    if results.names_raters:
        tiles.append((f"{len(estimate.workers):,}", "raters"))
    rated = np.mean(estimate.answers.counts() > 0)
    tiles.append((f"{rated:.{0 if 0.1 < rated < 0.99 or rated == 1 else 1}%}", "of pairs rated"))
    tiles.append((f"±{estimate.variance() ** 0.5:.3f}", "typical error, by the model"))
    if real := results.summary.get("real"):
        tiles.append((f"±{real['error']:.3f}", "real error, in this simulation"))
    if results.payments is not None:
        tiles.append((wording.money(results, results.summary.get("spent") or "0"), "spent"))
    return tiles


def _map(estimate: Estimate) -> dict[str, Any]:
    """Each item's place in each view, the first being shown, and its neighbours."""
    matrix, n_items = estimate.matrix, len(estimate.item_ids)
    points = embed(matrix, 2)
    views = {"Distances": _placed(points)}
    if _FEWEST_FOR_NEIGHBOURHOODS <= n_items <= neighbourhoods.MAX_ITEMS:
        views = {"Neighbourhoods": _placed(neighbourhoods.lay_out(matrix, points)), **views}
    everyone = np.arange(n_items)
    near, chance = nearest(matrix, estimate.sd, everyone, min(NEIGHBOURS, n_items - 1))
    columns = near, matrix[everyone[:, None], near].round(2), (100 * chance).round().astype(int)
    return {
        "views": views,
        "stress": stress(matrix, points),
        "neighbours": [
            list(zip(*row, strict=True))
            for row in zip(*(column.tolist() for column in columns), strict=True)
        ],
    }


def _placed(points: Floats) -> Any:
    """In per cent of the map's sides, with one scale for both."""
    centred = (points - (points.max(axis=0) + points.min(axis=0)) / 2) / _MAP_SHAPE
    return (50 + 100 * _MAP_FILL * centred / (np.ptp(centred, axis=0).max() or 1)).round(2).tolist()


def _typical_first(matrix: Floats, group: Ints) -> list[int]:
    return [int(at) for at in group[np.argsort(matrix[np.ix_(group, group)].sum(axis=1))]]


def _least_certain(estimate: Estimate) -> list[dict[str, Any]]:
    fit = estimate.fit
    pairs = largest(fit.variance, LISTED)
    a, b = pair_items(len(estimate.item_ids), pairs)
    low, high = fit.interval(LEVEL, pairs)
    columns = {"a": a, "b": b, "distance": fit.mean[pairs], "low": low, "high": high}
    columns["answers"] = estimate.answers.counts()[pairs]
    return [{name: column[row] for name, column in columns.items()} for row in range(len(pairs))]


def _curve(results: Results) -> Markup | None:
    if results.rounds is None or not (answered := results.rounds["answers"] > 0).any():
        return None
    target = results.summary.get("target")
    return charts.learning_curve(results.rounds[answered], target["variance"] if target else None)


def _raters(results: Results) -> dict[str, Any]:
    """Raters go by their row in raters.csv, so that the page can be shared."""
    table = results.rater_table.reindex(
        columns=["answers", "weight", "agreement", "flag", "excluded"]
    )
    flags = table["flag"].astype("string").fillna("")
    flags = flags.mask(table["excluded"].astype("boolean").fillna(False), "excluded")
    table = table.assign(number=table.index + 1, flag=flags, doubted=(flags != "").astype(bool))
    measured = table.dropna(subset="agreement")
    chart = None
    if len(measured):
        chart = charts.rater_agreement(
            measured["agreement"].to_numpy(), measured["doubted"].to_numpy()
        )
    lowest = table.sort_values(["doubted", "agreement"], ascending=[False, True]).head(LISTED)
    return {
        "chart": chart,
        "count": len(table),
        "doubted": int(table["doubted"].sum()),
        "lowest": [
            {name: None if pd.isna(value) else value for name, value in row.items()}
            for row in lowest.to_dict("records")
        ],
    }
