"""Which files and sheets hold the answers, and which shape each has."""

import os
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from statistics import mode

from pairgauge.errors import InputError
from pairgauge.inputs.answer_rows import Reading, from_grid
from pairgauge.inputs.answer_tables import read_long, read_pairs
from pairgauge.inputs.cells import listed
from pairgauge.inputs.choice_columns import plain_kind
from pairgauge.inputs.column_names import rating_rank
from pairgauge.inputs.edges import row_lengths
from pairgauge.inputs.formats import ARRAYS, HEADER_WITHIN_ROWS, SEPARATORS, SUFFIXES
from pairgauge.inputs.headers import long_table, names_items, pair_table
from pairgauge.inputs.layout import Layout, option
from pairgauge.inputs.matrix import matched_grid, placed_grid
from pairgauge.inputs.request import Request
from pairgauge.inputs.table import Table, read_tables
from pairgauge.questions import KINDS


def answer_files(paths: Iterable[Path | str]) -> dict[str, Path]:
    """The files that the paths stand for, by the name that each gives to its rater."""
    files: dict[Path, Path] = {}
    for path in map(Path, paths):
        found = sorted(filter(_is_data, _inside(path))) if path.is_dir() else [path]
        if not found:
            raise InputError(f"The folder {path} has no file that ends in {', '.join(SUFFIXES)}.")
        files |= {file.absolute(): file for file in found}
    if not files:
        raise InputError("Give at least one file of ratings.")
    root = os.path.commonpath([file.parent for file in files])
    named: dict[str, Path] = {}
    for absolute, file in files.items():
        stem = (absolute.parent.relative_to(root) / absolute.stem).as_posix()
        if named.setdefault(stem, file) != file:
            raise InputError(f"{named[stem]} and {file} may hold the same answers. Give only one.")
    return named


def _inside(folder: Path) -> Iterator[Path]:
    """Its files and those of its subfolders, apart from hidden ones and folders of results."""
    for path in folder.iterdir():
        if path.name.startswith((".", "~$")):
            continue
        if not path.is_dir():
            yield path
        elif not (path.is_symlink() or (path / "summary.json").exists()):
            yield from _inside(path)


def _is_data(file: Path) -> bool:
    return file.suffix.lower() in SUFFIXES and file.stem.lower() not in ("readme", "metadata")


def named_kind(file: Path, layout: Layout) -> str | None:
    """The kind of choice that the layout's roles or the file's header make plain, if any."""
    named = [
        n for n, kind in KINDS.items() if kind.options and kind.item_columns[0] in layout.columns
    ]
    if named or file.suffix.lower() in ARRAYS:
        return named[0] if named else None
    tables = read_tables(file, separators=layout.delimiter or f"{SEPARATORS} ")
    return plain_kind(row for table in tables for row in table.rows[:HEADER_WITHIN_ROWS])


def read_file(file: Path, request: Request, stem: str) -> list[Reading]:
    """What each sheet that is wanted gives. `stem` is the rater, if the file names none."""
    layout, is_array = request.layout, file.suffix.lower() in ARRAYS
    tables = list(read_tables(file, separators=layout.delimiter or f"{SEPARATORS} "))
    names = listed([table.sheet for table in tables])
    if len(tables) == 1:
        return [_read_sheet(tables[0], request, stem)]
    if layout.sheet is not None:
        wanted = str(layout.sheet)
        picked = [t for t in tables if t.sheet == wanted] or [
            t for t in tables if f",{t.sheet}," in f",{wanted}," or fnmatchcase(t.sheet, wanted)
        ]
        unknown = set(wanted.split(",")).difference(*(t.sheet.split(",") for t in picked))
        if not picked or ("," in wanted and unknown):
            raise InputError(f"{file} has no sheet {wanted!r}. It has {names}.")
        raters = [f"{stem} {table.sheet * bool(picked[1:])}".strip() for table in picked]
        return list(map(_read_sheet, picked, [request] * len(picked), raters))
    if is_array:
        likely = [table for table in tables if len(table.rows) > 1 < len(table.rows[0])] or tables
        if len(likely) > 1:
            raise InputError(
                f"{file} holds several arrays: {names}. Pick one, as with "
                f"{option('sheet', likely[0].sheet)}, or add --sheet '*' if each is a rater's."
            )
        table = likely[0]
    else:
        table = _answer_sheet(file, tables, request)
    note = f"Only {table.sheet!r} was read, of {names}. To read others, add --sheet NAME or '*'."
    reading = _read_sheet(table, request, stem)
    reading.notes.insert(0, note)
    return [reading]


def _answer_sheet(file: Path, tables: list[Table], request: Request) -> Table:
    """The first sheet of a known shape, or else the largest. Any other like it is refused."""
    shapes = {table.sheet: _shape(table, request) for table in tables}
    largest = max(tables, key=lambda table: len(table.rows))
    table = next((table for table in tables if isinstance(shapes[table.sheet], str)), largest)
    alike = [name for name, shape in shapes.items() if shape == shapes[table.sheet]]
    if alike[1:]:
        every = "*" if len(alike) == len(tables) else ",".join(alike)
        raise InputError(
            f"{file} has several sheets of one shape: {listed(alike)}. To read them all, as when "
            f"each is a rater's, add {option('sheet', every)}. Or pick one, as with "
            f"{option('sheet', table.sheet)}."
        )
    return table


def _shape(whole: Table, request: Request) -> str | int:
    """What a sheet's header or form shows. With neither, as on a cover sheet, its usual width."""
    try:
        if matched_grid(whole, request):
            return "matrix"
        if any(names_items(row, request) for row in whole.rows[:HEADER_WITHIN_ROWS]):
            return "long"
        if pair_table(whole, request):
            return "pair-columns"
        return "matrix" if placed_grid(whole, request) else mode(row_lengths(whole, 0))
    except InputError:  # A matrix with a mistake, which is reported if the sheet is read.
        return "matrix"


def _read_sheet(whole: Table, request: Request, stem: str) -> Reading:
    """The shape that the layout states, or else the one for which the table has evidence."""
    layout = request.layout
    if layout.header:
        whole = whole.where([line >= layout.header for line in whole.lines])
        if not whole.rows:
            raise InputError(
                f"{whole} ends before line {layout.header}, which is to be the header."
            )
    if not request.kind.rated:
        return read_long(long_table(whole, request), request, stem)
    is_matrix = layout.says_matrix
    says_table = layout.shape or layout.columns or layout.where or layout.pairs
    may_be_matrix = is_matrix or not says_table
    if may_be_matrix and (grid := matched_grid(whole, request)):
        return from_grid(grid, request, stem)
    pairs = None if is_matrix else pair_table(whole, request)
    # A few rows of numbers under a, b and rating can look like a matrix by chance.
    top = whole.rows[0]
    is_long = len(top) <= 4 and {*map(rating_rank, top)} != {None} and names_items(top, request)
    grid = placed_grid(whole, request) if may_be_matrix and (is_matrix or not is_long) else None
    if grid and pairs:
        raise InputError(
            f"{whole} could be a matrix, or have a column for each pair. "
            "Add --shape matrix or --shape pair-columns."
        )
    if grid:
        return from_grid(grid, request, stem)
    if pairs:
        return read_pairs(*pairs, request, stem)
    if is_matrix:
        raise InputError(
            f"{whole} is not a square or a triangle of numbers. Any ids on top must be those at "
            "the side. Add --header LINE to pass over a title."
        )
    if layout.shape == "pair-columns":
        raise InputError(
            f"{whole}: no column's name holds two ids. Describe the names, as with "
            "--pairs '* - {a} vs {b}', or rename the columns."
        )
    return read_long(long_table(whole, request), request, stem)
