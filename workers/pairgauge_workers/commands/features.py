"""Commands about the items' features: embed, predict and compare."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pairgauge.errors import InputError
from pairgauge.features import Content, Metric
from pairgauge_workers.commands.analysis import Out, check_out, write_frame

if TYPE_CHECKING:
    from pairgauge.comparison.comparing import Comparison


def embed(
    items: Annotated[Path, typer.Argument(help="An items file or a folder.", metavar="ITEMS")],
    out: Annotated[Path, typer.Option(help="A .csv or .parquet file to write.", metavar="FILE")],
    model: Annotated[
        str | None, typer.Option(help="A name on the Hugging Face hub, or a folder.")
    ] = None,
    multilingual: Annotated[
        bool, typer.Option("--multilingual", help="For text that is not all English.")
    ] = False,
    content: Annotated[
        Content | None,
        typer.Option(help="The part of each item to embed.", show_default="the first it has"),
    ] = None,
    records: Annotated[
        bool, typer.Option("--records", help="Embed a table's further columns too.")
    ] = False,
) -> None:
    """Make features from the items' colours, text or pictures."""
    import numpy as np
    import pyarrow as pa

    from pairgauge.embedding.embed import Embedder
    from pairgauge.inputs.items import read_items
    from pairgauge.results.writing import write_csv, write_parquet

    write = {".csv": write_csv, ".parquet": write_parquet}.get(out.suffix.lower())
    if write is None:
        raise InputError(f"--out is {out}; end it in .csv or .parquet, which keep the ids.")
    listed = read_items(items, records=records)
    if out.exists() and out.samefile(items):
        raise InputError(f"The features would overwrite {items}. Give another --out file.")
    embedder = Embedder.choose(listed, model, multilingual, content)
    out.parent.mkdir(parents=True, exist_ok=True)
    columns = np.ascontiguousarray(embedder.embed(listed).T, np.float32)
    names = ["id", *(f"dim_{number}" for number in range(1, len(columns) + 1))]
    write(out, [pa.table([[item.id for item in listed], *columns], names=names)])
    typer.echo(
        f"Wrote {len(columns):,} numbers for each of {len(listed):,} items to {out}, from "
        f"{embedder.model}.",
        err=True,
    )


def predict(
    results: Annotated[Path, typer.Argument(help="A results folder.", metavar="RESULTS")],
    items: Annotated[Path, typer.Option(help="The new items.", metavar="PATH")],
    features: Annotated[
        Path | None,
        typer.Option(help="Their features.", metavar="FILE", show_default="made as the study's"),
    ] = None,
    k: Annotated[int, typer.Option("-k", "--top", help="How many neighbours.")] = 5,
    out: Out = None,
) -> None:
    """List the nearest items to items that nobody rated."""
    from pairgauge.predicting import predict_neighbours

    check_out(results, out)
    for source in filter(None, (items, features)):
        if out and out.resolve() == source.resolve():
            raise InputError(f"The neighbours would overwrite {source}. Give another --out file.")
    found = predict_neighbours(results, items, features, k)
    write_frame(found.table, out)
    for note in found.notes:
        typer.echo(f"Note: {note}", err=True)


def compare(
    results: Annotated[Path, typer.Argument(help="A results folder.", metavar="RESULTS")],
    features: Annotated[list[Path], typer.Argument(help="Files.", metavar="FEATURES...")],
    metric: Annotated[Metric, typer.Option(help="The distance between vectors.")] = "euclidean",
    level: Annotated[float, typer.Option(help="Of the confidence intervals.")] = 0.95,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Score sets of features against the raw answers."""
    from pairgauge.comparison import comparing

    comparison = comparing.compare(results, features, metric=metric, level=level)
    if as_json:
        scores = comparison.scores.reset_index().to_dict("records")
        typer.echo(json.dumps(asdict(comparison) | {"scores": scores}, indent=2))
    else:
        typer.echo("\n".join(_lines(comparison)))


def _lines(comparison: "Comparison") -> list[str]:
    def with_interval(value: float, low: float, high: float) -> str:
        return f"{value:6.3f} ({low:.3f} to {high:.3f})"

    rows = [("Features", " Score", " Behind the best")]
    for place, (name, *numbers) in enumerate(comparison.scores.itertuples()):
        behind = with_interval(*numbers[3:]) if place else ""
        rows.append((name, with_interval(*numbers[:3]), behind))
    if comparison.ceiling:
        rows.append(("Noise ceiling", with_interval(**asdict(comparison.ceiling)), ""))
    if comparison.chance:
        rows.append(("Chance", f"{comparison.chance:6.3f}", ""))
    what = "Share predicted of" if comparison.chance else "Rank correlation with"
    width = max(len(name) for name, _, _ in rows)
    people = f" from {comparison.raters:,} raters" if (comparison.raters or 0) > 1 else ""
    return [
        f"{what} {comparison.answers:,} answers{people} on {comparison.items:,} "
        f"items, with {100 * comparison.level:g}% confidence intervals.",
        "",
        *(f"{name:{width}}  {score:25}  {behind}".rstrip() for name, score, behind in rows),
        *(["", *comparison.notes] if comparison.notes else []),
    ]
