"""Commands that use a results folder: neighbours, clusters, coordinates and repair."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pairgauge.errors import InputError

if TYPE_CHECKING:
    from pandas import DataFrame
    from pyarrow import Table

    from pairgauge.results.distances import Distances

# Enough that rounding breaks no triangle by more than a computer's own arithmetic would.
_METRIC_DECIMALS = 15

Folder = Annotated[Path, typer.Argument(help="A results folder.", metavar="DIR")]
Out = Annotated[
    Path | None,
    typer.Option(help="The CSV file to write.", metavar="FILE", show_default="standard output"),
]


def neighbours(
    folder: Folder,
    item: Annotated[str | None, typer.Argument(help="An id.", show_default="every item")] = None,
    k: Annotated[int, typer.Option("-k", "--top", help="How many neighbours.")] = 5,
    out: Out = None,
) -> None:
    """List the nearest items, with the probability that each belongs in the top k."""
    write_frame(_open(folder, out).neighbours(item, k), out)


def clusters(
    folder: Folder,
    count: Annotated[
        int | None, typer.Option(help="How many.", show_default="chosen by silhouette")
    ] = None,
    within: Annotated[
        float | None, typer.Option(help="Or merge clusters up to this mean distance apart.")
    ] = None,
    out: Out = None,
) -> None:
    """Put the items in clusters."""
    labels = _open(folder, out).clusters(count, within)
    write_frame(labels.reset_index(), out)
    typer.echo(f"Clusters: {labels.nunique():,}.", err=True)


def coordinates(
    folder: Folder,
    dimensions: Annotated[int, typer.Option(help="How many axes.")] = 2,
    out: Out = None,
) -> None:
    """Place the items as points whose distances match the estimate."""
    points = _open(folder, out).coordinates(dimensions)
    write_frame(points.reset_index(), out)
    typer.echo(f"Stress: {points.attrs['stress']:.3f} (0 is a perfect fit).", err=True)


def repair(folder: Folder, out: Out = None) -> None:
    """Write a matrix that satisfies the triangle inequality, and say how far it moved."""
    from pairgauge.results.tables import matrix_pieces

    distances = _open(folder, out)
    metric = distances.repair()
    _write(matrix_pieces(distances.item_ids, metric.matrix, _METRIC_DECIMALS), out)
    typer.echo(
        f"Distances moved by {metric.rms_move:.2g} (root mean square), and by at most "
        f"{metric.largest_move:.2g}.",
        err=True,
    )


def _open(folder: Path, out: Path | None) -> "Distances":
    from pairgauge.results.saved import read_results

    check_out(folder, out)
    return read_results(folder)


def check_out(folder: Path, out: Path | None) -> None:
    """Refuses a bad `out` before the work is done."""
    from pairgauge.results.folder import RESULT_FILES

    if out and out.suffix.lower() != ".csv":
        raise InputError(f"--out is {out}; give the name of a file that ends in .csv.")
    if out and out.name in RESULT_FILES and out.parent.resolve() == folder.resolve():
        raise InputError(f"{out} is the name of a result file. Choose another name or folder.")


def write_frame(frame: "DataFrame", out: Path | None) -> None:
    from pairgauge.results.tables import DECIMALS
    from pairgauge.results.writing import from_frame

    _write([from_frame(frame.round(DECIMALS))], out)


def _write(pieces: Iterable["Table"], out: Path | None) -> None:
    from pairgauge.results.writing import stream_csv, write_csv

    if out is None:
        stream_csv(sys.stdout.buffer, pieces)
        sys.stdout.buffer.flush()
    else:
        out.parent.mkdir(parents=True, exist_ok=True)
        write_csv(out, pieces)
