"""Putting the report together."""

import base64
import hashlib
import re
from collections.abc import Sequence
from importlib.resources import files
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from pairgauge.arrays import Floats, Ints, largest, pair_items, pair_numbers
from pairgauge.estimators.overall import least_certain
from pairgauge.items import Item
from pairgauge.results.analysis import neighbourhoods
from pairgauge.results.analysis.structure import Structure
from pairgauge.results.contents import Results
from pairgauge.results.distances import LEVEL
from pairgauge.results.estimate import Estimate
from pairgauge.results.report import charts, figures, media, wording
from pairgauge.results.report.drawing import cluster_colour
from pairgauge.results.report.entities import Resolution
from pairgauge.results.report.methods import methods
from pairgauge.results.report.pairs import packed, pair_data
from pairgauge.results.report.provenance import Provenance
from pairgauge.results.summary import distance_in_words, features_in_words
from pairgauge.text import counted

LISTED = 8
_MAP_SHAPE = np.array([4, 3])
_MAP_FILL = 0.87
_IS_COLOUR = re.compile(r"#(?:[0-9a-fA-F]{3}){1,2}").fullmatch
_FEWEST_FOR_NEIGHBOURHOODS = 20
_TEMPLATES = Environment(
    loader=PackageLoader("pairgauge.results.report", "assets"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals.update(counted=counted, cluster_colour=cluster_colour)
_TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":")}


def render(results: Results, estimate: Estimate) -> dict[str, str]:
    """The text of the report and of any figures, by the name of each file."""
    record, items = Provenance.of(results, estimate), _items(results, estimate)
    data: dict[str, Any] = {"items": items, "ofRecords": estimate.told.kind.of_records}
    drawn, listed = {}, np.empty(0, np.int64)
    values: dict[str, Any]
    if (entities := estimate.entities) is not None and len(estimate.answers):
        template, scripts = "entities.html", ["pairs.js", "entities.js"]
        values = {"resolution": Resolution.of(estimate, entities), "settled": estimate.fit.settled}
    elif entities is None and (structure := estimate.structure):
        template, scripts = "distances.html", ["pairs.js", "map.js", "distances.js"]
        drawn = figures.svg_files(structure, [item["name"] for item in items])
        values, listed = _of_structure(estimate, structure, data)
        data["figures"] = {name: packed(text.encode()) for name, text in drawn.items()}
    else:
        template, scripts, values = "empty.html", [], {}
    if scripts:
        data["pairs"] = pair_data(estimate, listed)
    assets = files("pairgauge.results.report") / "assets"
    script = "\n".join((assets / name).read_text("utf-8") for name in ["items.js", *scripts])
    page = _TEMPLATES.get_template(template).render(
        results=results,
        summary=results.summary,
        simulation=wording.simulation(results, record),
        caveats=list(wording.caveats(results, estimate, record)),
        features=features_in_words(results.summary),
        meaning=distance_in_words(estimate.settings.kind),
        tiles=wording.tiles(results, estimate, record),
        items=items,
        curve=_curve(results),
        raters=_raters(results, record) if results.names_raters else None,
        bill=wording.bill(results, record),
        methods=methods(results, estimate, record),
        data=data,
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        **values,
    )
    return drawn | {"report.html": page}


def _items(results: Results, estimate: Estimate) -> list[dict[str, Any]]:
    """What the page knows of each item."""
    found = media.embedded(results.items, results.read_media)
    described = []
    for at, (item, colour) in enumerate(zip(results.items, _colours(results.items), strict=True)):
        name = (item.full_text if item.fields else item.label or item.text) or item.id
        facts = {
            "id": item.id,
            "name": name,
            "text": "" if item.fields or item.text == name else item.text,
            "colour": colour,
            "media": found[at],
            "unrated": not estimate.rated[at],
        }
        described.append({key: value for key, value in facts.items() if value})
    return described


def _colours(items: Sequence[Item]) -> list[str]:
    """A name such as "#bad" is a colour only among items that are all colours."""
    named = [next(filter(_IS_COLOUR, (item.color, item.label, item.id)), "") for item in items]
    return named if all(named) else [item.color * bool(_IS_COLOUR(item.color)) for item in items]


def _of_structure(
    estimate: Estimate, structure: Structure, data: dict[str, Any]
) -> tuple[dict[str, Any], Ints]:
    """Adds the map to `data`. Gives the template's values, and the pairs that the page lists."""
    mapped, n_items, near = structure.mapped, len(estimate.item_ids), structure.neighbours
    views = {"Distances": _placed(structure.points)}
    if structure.among_mapped and len(mapped) >= _FEWEST_FOR_NEIGHBOURHOODS:
        laid_out = neighbourhoods.lay_out(structure.among_mapped.matrix, structure.points)
        views = {"Neighbourhoods": _placed(laid_out), **views}
    rows = np.stack([near.found, 100 * near.distance, 100 * near.probability], axis=2)
    numbers = range(1, structure.clusters.max() + 1)
    data |= {
        "mapped": mapped.tolist(),
        "views": views,
        "neighbours": rows.round().astype(int).tolist(),
        "order": structure.order.tolist(),
        "clusters": structure.clusters.tolist(),
        "colours": [cluster_colour(number) for number in (0, *numbers)],
    }
    if estimate.compact:
        doubted = least_certain(estimate.fit.variance_of, n_items, LISTED)
    else:
        doubted = largest(estimate.fit.variance, LISTED)
    heat_map, farthest = charts.heat_map(structure)
    values = {
        "structure": structure,
        "is_searched": bool(estimate.compact),
        "heat_map": heat_map,
        "heat_scale": charts.HEAT_SCALE,
        "farthest": farthest,
        "branches": charts.branches(structure),
        "clusters": {n: structure.members(n).tolist() for n in numbers if len(numbers) > 1},
        "unrated": np.flatnonzero(~estimate.rated).tolist(),
        "uncertain": _described(estimate, doubted),
    }
    return values, np.append(doubted, pair_numbers(n_items, mapped[:, None], near.found))


def _placed(points: Floats) -> Any:
    """In per cent of the map's sides, with one scale for both."""
    centred = (points - (points.max(axis=0) + points.min(axis=0)) / 2) * [1, -1] / _MAP_SHAPE
    return (50 + 100 * _MAP_FILL * centred / (np.ptp(centred, axis=0).max() or 1)).round(2).tolist()


def _described(estimate: Estimate, pairs: Ints) -> list[dict[str, Any]]:
    a, b = pair_items(len(estimate.item_ids), pairs)
    mean, (low, high) = estimate.fit.marginals(pairs).mean, estimate.fit.interval(LEVEL, pairs)
    columns = {"a": a, "b": b, "distance": mean, "low": low, "high": high}
    columns["answers"] = estimate.answers.counts_of(pairs)
    return [{name: column[row] for name, column in columns.items()} for row in range(len(pairs))]


def _curve(results: Results) -> Markup | None:
    if results.rounds is None or not (answered := results.rounds["answers"] > 0).any():
        return None
    target = results.summary.get("target")
    return charts.learning_curve(results.rounds[answered], target["variance"] if target else None)


def _raters(results: Results, record: Provenance) -> dict[str, Any]:
    """Raters go by their row in raters.csv, so that the page can be shared."""
    table = results.rater_table.reindex(
        columns=["answers", "weight", "agreement", "flag", "excluded"]
    )
    flags = table["flag"].astype("string").fillna("")
    # Methods counts these too, though the model may have given them no flag.
    marks = results.rater_table["worker"].map(record.marks).astype("string").fillna("")
    flags = flags.mask(flags == "", marks)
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
