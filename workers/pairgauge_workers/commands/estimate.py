"""The `estimate` command: results from ratings that the user already has."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pairgauge.errors import InputError
from pairgauge.estimators import DEFAULT_ESTIMATOR, ESTIMATORS, check_estimator
from pairgauge.inputs.layout import Half, Ids, Shape
from pairgauge.items import Item
from pairgauge.questions import KINDS, kind_type
from pairgauge.settings import High, Population, Settings

if TYPE_CHECKING:
    from pairgauge.inputs.ratings import Ratings
    from pairgauge.results.contents import Results

# With any other option, a shared folder's answers are read as any table is.
_REPLAYED = {"kind", "scale", "high", "seed", "estimator", "population"}
_WARNING = "Warning: "
_ROLES = ("worker", "a", "b", "rating", "anchor", "chosen", "other", "odd", "shown", "choice")


def _layout(text: str, metavar: str | None = None) -> Any:
    return typer.Option(help=text, metavar=metavar)


Column = Annotated[str | None, _layout("The column's name, or its position from 1.", "NAME")]


def estimate(
    context: typer.Context,
    ratings: Annotated[
        list[Path],
        typer.Argument(
            help="Tables, matrices, folders of them, or a shared folder.", metavar="RATINGS..."
        ),
    ],
    out: Annotated[Path, typer.Option(help="The folder for the results.", metavar="DIR")],
    kind: Annotated[
        str | None,
        typer.Option(help=", ".join(KINDS), show_default="rating, or as the header says"),
    ] = None,
    scale: Annotated[
        tuple[float, float] | None,
        typer.Option(help="The ends of the rating scale.", metavar="MIN MAX"),
    ] = None,
    high: Annotated[High | None, typer.Option(help="What a high rating means.")] = None,
    items: Annotated[
        Path | None,
        typer.Option(help="The items, for their order, labels and pictures.", metavar="PATH"),
    ] = None,
    features: Annotated[
        str,
        typer.Option(help="A file, or auto to embed the items.", metavar="none|auto|FILE"),
    ] = "none",
    estimator: Annotated[
        str | None, typer.Option(help=", ".join(ESTIMATORS), show_default=DEFAULT_ESTIMATOR)
    ] = None,
    population: Annotated[
        Population,
        typer.Option(help="Estimate for the crowd that the raters come from, or for them alone."),
    ] = Settings.population,
    seed: int = Settings.seed,
    formats: Annotated[
        list[str] | None, typer.Option("--format", help="Add parquet, npy or full. Repeatable.")
    ] = None,
    worker_column: Column = None,
    a_column: Column = None,
    b_column: Column = None,
    rating_column: Column = None,
    anchor_column: Column = None,
    chosen_column: Column = None,
    other_column: Column = None,
    odd_column: Column = None,
    shown_column: Annotated[
        str | None, _layout("The items of a choice as shown, any anchor first.", "X,Y,Z")
    ] = None,
    choice_column: Annotated[
        str | None, _layout("Which of them was chosen: its id or its place.", "NAME")
    ] = None,
    shape: Annotated[Shape | None, _layout("How the answers are arranged.")] = None,
    header: Annotated[int | None, _layout("The header's line, or 0 for none.", "LINE")] = None,
    pairs: Annotated[
        str | None, _layout("How one text names both items, as in '* - {a} vs {b}'.", "PATTERN")
    ] = None,
    where: Annotated[
        list[str] | None, _layout("Read only these rows; != negates. Repeatable.", "COLUMN=VALUE")
    ] = None,
    missing: Annotated[
        list[str] | None, _layout("An answer that stands for none. Repeatable.", "TEXT")
    ] = None,
    code: Annotated[
        list[str] | None, _layout("The rating that a word stands for. Repeatable.", "TEXT=NUMBER")
    ] = None,
    ignore: Annotated[
        list[str] | None, _layout("A column to treat as absent. Repeatable.", "NAME")
    ] = None,
    ids: Annotated[Ids | None, _layout("Where a matrix has its ids.")] = None,
    half: Annotated[Half | None, _layout("Which half of a matrix to read.")] = None,
    diagonal: Annotated[bool | None, _layout("Whether a triangle includes its diagonal.")] = None,
    sheet: Annotated[
        str | None, _layout("A workbook's sheet or a .mat variable; * matches several.", "NAME")
    ] = None,
    separator: Annotated[str | None, _layout("A character, tab or space.", "TEXT")] = None,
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
    """Estimate every distance from ratings or choices that you already have."""
    from pairgauge.estimating import estimate_ratings
    from pairgauge.feature_source import FeatureSource
    from pairgauge.inputs.features import has_no_ids
    from pairgauge.inputs.items import read_items
    from pairgauge.inputs.ratings import read_ratings
    from pairgauge.inputs.sources import answer_files
    from pairgauge.results.folder import check_formats, write_results
    from pairgauge.results.standalone import check_folder
    from pairgauge.sharing.dataset import ANSWERS_FILE, Dataset, shared_folder
    from pairgauge.study import Study

    check_estimator(estimator or DEFAULT_ESTIMATOR)
    check_formats(formats or ())
    typed = _typed(context)
    if len(ratings) == 1 and (shared := shared_folder(ratings[0])) and typed.keys() <= _REPLAYED:
        check_folder(out, [shared / ANSWERS_FILE])
        results = Dataset.read(shared).with_settings(typed).results()
        typer.echo(f"Repeated the rounds of {results.name!r}, as {shared} records them.")
        write_results(out, results, formats or ())
        _announce(results, out)
        return
    _check_scale(kind, scale, high)
    ratings = [(folder / ANSWERS_FILE) if (folder := shared_folder(p)) else p for p in ratings]
    files = answer_files(ratings).values()
    check_folder(out, [*files, *filter(None, [items]), Path(features)])
    listed = read_items(items) if items else []
    read = partial(
        read_ratings,
        ratings,
        item_ids=[item.id for item in listed] or None,
        columns={role: name for role in _ROLES if (name := context.params[f"{role}_column"])},
        kind=kind,
        shape=shape,
        header=header,
        pairs=pairs,
        where=where,
        missing=missing,
        code=code,
        ignore=ignore,
        ids=ids,
        half=half,
        diagonal=diagonal,
        sheet=sheet,
        separator=separator,
    )
    found = _on_scale(read, scale, high)
    typer.echo(found.description)
    is_ordered = bool(listed) or _are_row_numbers(found.item_ids)
    if has_no_ids(features) and not is_ordered:
        raise InputError(
            f"{features} has no ids, so nothing says which item each row is. Give --items, which "
            "lists them in the order of its rows, or save the features as a table with ids."
        )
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
    made = FeatureSource.read(features, listed).features(listed)
    study = Study(
        found.item_ids,
        scale,
        high,
        estimator,
        seed,
        kind=found.kind,
        population=population,
        features=made,
        texts=texts,
        **given,
    )
    results = estimate_ratings(ratings[0].stem or "ratings", study, found, listed, files)
    if not is_ordered:
        results.summary["item_order"] = "ratings"
    write_results(out, results, formats or ())
    _announce(results, out)


def _check_scale(kind: str | None, scale: tuple[float, float] | None, high: High | None) -> None:
    if kind_type(kind or "rating").rated:
        if (scale is None) != (high is None):
            raise _missing("--scale" if scale is None else "--high")
    elif scale or high:
        raise InputError(
            f"--kind {kind} has no scale. Leave out --scale and --high or, for ratings, --kind."
        )


def _missing(option: str, more: str = "") -> InputError:
    return InputError(
        f"{option} is missing. Give the ends of the scale and what its top means, as in "
        f"`--scale 1 7 --high similar`.{more}"
    )


def _on_scale(
    read: Callable[..., "Ratings"], scale: tuple[float, float] | None, high: High | None
) -> "Ratings":
    """`high` holds even against the diagonal, which may be a filler. Nothing is spent on it."""
    from pairgauge.inputs.ratings import DirectionError, NoScaleError
    from pairgauge.inputs.roles import FOR_CHOICES
    from pairgauge.scale import Scale

    try:
        return read(Scale(*scale, high=high) if scale and high else None)
    except NoScaleError:
        raise _missing("--scale", f" {FOR_CHOICES}") from None
    except DirectionError as error:
        found = read(scale)
        found.notes.insert(0, f"{_WARNING}near and far may be reversed, since {error.finding}")
        return found


def _are_row_numbers(ids: Sequence[str]) -> bool:
    """As those of a matrix with no ids are."""
    return any(list(ids) == [str(first + at) for at in range(len(ids))] for first in (0, 1))


def _typed(context: typer.Context) -> dict[str, Any]:
    """The options that were given, and that bear on the estimate."""
    names = context.params.keys() - {"ratings", "out", "formats"}
    sources = {name: context.get_parameter_source(name) for name in names}
    return {
        n: context.params[n] for n, source in sources.items() if source and source.name != "DEFAULT"
    }


def _announce(results: "Results", out: Path) -> None:
    from pairgauge.results.summary import distance_in_words, features_in_words

    summary, noun = results.summary, "ratings" if "rating" in results.answers else "answers"
    error = (summary["variance"] or 0) ** 0.5
    for note in summary["notes"]:
        if not note.startswith(_WARNING):
            typer.echo(f"Note: {note}")
    if meaning := distance_in_words(summary["kind"]):
        typer.echo(meaning)
    if described := features_in_words(summary):
        typer.echo(f"Features: {described}.")
    typer.echo(
        f"Estimated the distances among {summary['items']:,} items from {summary['answers']:,} "
        f"{noun}. Typical error, by the model: {error:.3f} on distances from 0 "
        f"to 1.\nOpen {out / 'report.html'}"
    )
    for note in summary["notes"]:
        if note.startswith(_WARNING):
            typer.secho(f"\n{note}", fg="red", bold=True)
