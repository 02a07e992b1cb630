"""Raters that a file has in an unusual place are read, or named with the option that reads them."""

import re
import shlex

import openpyxl
import pytest

from pairgauge import InputError, read_ratings

SCALE = (1, 7)
RATINGS = [("oak", "elm", 6), ("oak", "fir", 2), ("elm", "fir", 3), ("ash", "elm", 5)]
MATRIX = [("", "oak", "elm", "fir"), ("oak", "", 6, 2), ("elm", "", "", 3), ("fir",)]


def refusal(path, option):
    """The value that the error first gives for the option."""
    with pytest.raises(InputError) as caught:
        read_ratings(path, SCALE)
    return shlex.split(re.findall(rf"--{option} ('[^']*'|\S*[^\s.])", str(caught.value))[0])[0]


def raters(path, **layout):
    return {row[0] for row in read_ratings(path, SCALE, **layout).rows}


def write(folder, *rows):
    path = folder / "r.csv"
    path.write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    return path


@pytest.mark.parametrize("cover", [{}, {"about": [["Pilot"]]}])
@pytest.mark.parametrize(
    "rows", [[("a", "b", "rating"), *RATINGS], [("cue", "probe", "rating"), *RATINGS], MATRIX]
)
def test_a_sheet_for_each_rater_is_refused_with_the_option_that_reads_all(tmp_path, cover, rows):
    book, path = openpyxl.Workbook(), tmp_path / "r.xlsx"
    for name, cells in (cover | {"p1": rows, "p2, late": rows}).items():
        sheet = book.create_sheet(name)
        for row in cells:
            sheet.append(row)
    book.save(path)
    assert raters(path, sheet=refusal(path, "sheet")) == {"p1", "p2, late"}
    with pytest.raises(InputError, match="has no sheet"):
        raters(path, sheet="p1,p3")


@pytest.mark.parametrize(("name", "ids"), [("nr", {"1", "2"}), ("session", {"881", "907"})])
def test_numbered_raters_under_a_counters_name_are_not_pooled(tmp_path, name, ids):
    path = write(tmp_path, (name, "a", "b", "rating"), *((i, *r) for i in ids for r in RATINGS))
    assert raters(path, columns={"worker": refusal(path, "worker-column")}) == ids


def test_numbered_raters_who_share_no_pair_are_not_pooled(tmp_path):
    rows = [(101 + at % 2, *row) for at, row in enumerate(RATINGS)]
    path = write(tmp_path, ("vp", "a", "b", "rating"), *rows)
    assert raters(path, columns={"worker": refusal(path, "worker-column")}) == {"101", "102"}
    by_item = [(len(set(row[0]) & {"o"}), *row) for row in RATINGS]
    assert raters(write(tmp_path, ("hardwood", "a", "b", "rating"), *by_item)) == {"unnamed-1"}


def test_raters_columns_are_not_passed_over_for_their_mean(tmp_path):
    rows = [(a, b, r, r + 1, r + 0.5) for a, b, r in RATINGS]
    with pytest.raises(InputError, match="--rating-column JK,MB"):
        raters(write(tmp_path, ("a", "b", "JK", "MB", "similarity"), *rows))


def test_rejected_work_under_any_heading_is_not_pooled(tmp_path):
    rows = [("p1", "APPROVED", *r) for r in RATINGS] + [("p2", "REJECTED", *RATINGS[0])]
    path = write(tmp_path, ("rater", "Status", "a", "b", "rating"), *rows)
    assert raters(path, where=[refusal(path, "where")]) == {"p1"}


def test_numbered_raters_with_no_header_are_not_offered_as_ratings_alone(tmp_path):
    path = write(tmp_path, *((i, *row) for i in (1, 2) for row in RATINGS))
    assert raters(path, columns={"worker": refusal(path, "worker-column")}) == {"1", "2"}
