"""The `estimate` command: results from ratings that the user already has."""

from pathlib import Path
from typing import Annotated, Any

import typer

from pairgauge.estimators import DEFAULT_ESTIMATOR, ESTIMATORS, check_estimator
from pairgauge.items import Item
from pairgauge.settings import High, Settings

Column = Annotated[
    str | None, typer.Option(metavar="NAME", help="The column, if its name is unusual.")
]


def estimate(
    ratings: Annotated[
        Path, typer.Argument(help="A table, a matrix or an MTurk batch file.", metavar="RATINGS")
    ],
    scale: Annotated[
        tuple[float, float], typer.Option(help="The ends of the rating scale.", metavar="MIN MAX")
    ],
    high: Annotated[High, typer.Option(help="What a high rating means.")],
    out: Annotated[Path, typer.Option(help="The folder for the results.", metavar="DIR")],
    items: Annotated[
        Path | None,
        typer.Option(help="The items, for their order, labels and pictures.", metavar="PATH"),
    ] = None,
    estimator: Annotated[str, typer.Option(help=", ".join(ESTIMATORS))] = DEFAULT_ESTIMATOR,
    seed: int = Settings.seed,
    formats: Annotated[
        list[str] | None, typer.Option("--format", help="Also write parquet or npy. Repeatable.")
    ] = None,
    worker_column: Column = None,
    a_column: Column = None,
    b_column: Column = None,
    rating_column: Column = None,
    buckets: Annotated[int | None, typer.Option(help="Slices of each histogram.")] = None,
    correctness: Annotated[
        float | None, typer.Option(help="For histograms, the chance that an answer is right.")
    ] = None,
    aggregation: Annotated[
        str | None, typer.Option(help="How a pair's histograms combine: convolution or average.")
    ] = None,
    relaxation: Annotated[
        float | None, typer.Option(help="For histograms, the triangle inequality's c.")
    ] = None,
    least_squares_weight: Annotated[
        float | None, typer.Option(help="The λ of ls-maxent-cg.")
    ] = None,
) -> None:
    """Estimate every distance from ratings that you already have."""
    from pairgauge.estimating import check_folder, estimate_ratings
    from pairgauge.inputs.items import read_items
    from pairgauge.inputs.layouts import Columns
    from pairgauge.inputs.ratings import read_ratings
    from pairgauge.results.folder import check_formats, write_results
    from pairgauge.scale import Scale
    from pairgauge.study import Study

    bounds = Scale(*scale, high=high)
    check_estimator(estimator)
    check_formats(formats or ())
    check_folder(out, [ratings, *filter(None, [items])])
    listed = read_items(items) if items else []
    columns = Columns(worker_column, a_column, b_column, rating_column)
    found = read_ratings(ratings, bounds, [item.id for item in listed] or None, columns)
    listed = listed or [Item(item_id) for item_id in found.item_ids]
    options: dict[str, Any] = {
        "buckets": buckets,
        "correctness": correctness,
        "aggregation": aggregation,
        "relaxation": relaxation,
        "least_squares_weight": least_squares_weight,
    }
    given = {name: value for name, value in options.items() if value is not None}
    texts = [item.full_text for item in listed]
    study = Study(found.item_ids, scale, high, estimator, seed, texts=texts, **given)
    results = estimate_ratings(ratings.stem, study, found, listed)
    write_results(out, results, formats or ())
    summary = results.summary
    error = (summary["variance"] or 0) ** 0.5
    for note in summary["notes"]:
        typer.echo(f"Note: {note}")
    typer.echo(
        f"Estimated the distances among {summary['items']:,} items from {summary['answers']:,} "
        f"ratings. Typical error, by the model: {error:.3f} on a scale of 0 "
        f"to 1.\nOpen {out / 'report.html'}"
    )
