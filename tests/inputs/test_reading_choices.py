"""Files of triplets and odd-one-out choices, in the shapes that tools write."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from pairgauge import InputError, read_ratings
from tests.support.choices import crowd
from tests.support.command_line import pairgauge

NAMES = [f"tree-{letter}.png" for letter in "abcdefghijkl"]
POINTS = np.random.default_rng(0).normal(size=(len(NAMES), 2))
KINDS = {"t": "triplet", "o": "odd-one-out"}
ROWS = {key: crowd(kind, [(POINTS, 0.3)] * 2, 100) for key, kind in KINDS.items()}


def write(key, header, line):
    """`x`, `y` and `z` are in the answer's order, and `p`, `q` and `r` as they were shown."""
    lines, rng, fixed = [header] * bool(header), np.random.default_rng(0), int(key == "t")
    for worker, *items in ROWS[key]:
        shown = [*items[:fixed], *rng.permutation(items[fixed:])]
        at = shown.index(items[fixed]) - fixed
        cells = dict(zip("xyzpqr", [*items, *shown], strict=True))
        cells |= {name.upper(): NAMES[item] for name, item in cells.items()}
        side = ["Left", "Right"][at] if fixed else "abc"[at]
        lines.append(line.format(w=worker, at=at, place=at + 1, side=side, **cells))
    Path("c.csv").write_text("\n".join(lines))
    return "c.csv"


def meaning(key, rows):
    position = {name: at for at, name in enumerate(NAMES)}
    items = [[int(position.get(item, item)) for item in row[1:]] for row in rows]
    return items if key == "t" else [[odd, *sorted(rest)] for odd, *rest in items]


SALMON = (
    "head,left,right,winner,loser,puid,head_html,head_filename,winner_filename,loser_filename",
    "{x},{q},{r},{y},{z},{w},<img src='{X}'>,{X},{Y},{Z}",
)
THINGS = "image1\timage2\timage3\tchoice\tRT\tsubject_id", "{p}\t{q}\t{r}\t{place}\t900\t{w}"


@pytest.mark.parametrize(
    ("key", "header", "line", "is_plain"),
    [
        ("t", "worker,anchor,chosen,other", "{w},{X},{Y},{Z}", True),
        ("t", *SALMON, True),
        ("t", "head,left,right,winner,loser", "{x},{q},{r},{y},{z}", True),
        ("t", "Participant ID,Center,Left,Right,Answer", "{w},{P},{Q},{R},{Y}", True),
        ("t", "Reference,left,right,response", "{P},{Q},{R},{side}", True),
        ("t", "query,option_1,option_2,choice", "{p},{q},{r},{place}", True),
        ("t", "", "{x} {y} {z}", False),
        ("o", "worker,odd,a,b", "{w},{X},{Y},{Z}", True),
        ("o", "a,b,c,odd", "{P},{Q},{R},{X}", True),
        ("o", "word1,word2,odd_one_out", "{Y},{Z},{X}", True),
        ("o", *THINGS, True),
        ("o", "stim0,stim1,stim2,response", "{P},{Q},{R},{at}", False),
        ("o", "item_a,item_b,item_c,answer", "{P},{Q},{R},{side}", False),
        ("o", "left,middle,right,response", "{P},{Q},{R},{place}", False),
        ("o", "", "{y} {z} {x}", False),
        ("o", "", "{Y},{Z},{X},", False),
    ],
)
def test_each_shape_gives_the_choices_and_never_ratings(key, header, line, is_plain):
    path = write(key, header, line)
    found = read_ratings(path, kind=None if is_plain else KINDS[key])
    assert (found.kind, meaning(key, found.rows)) == (KINDS[key], meaning(key, ROWS[key]))
    assert found.names_raters == ("{w}" in line)
    if not is_plain:
        with pytest.raises(InputError, match="odd-one-out"):
            read_ratings(path)
    with pytest.raises(InputError, match="--kind"):
        read_ratings(path, (0, 11))
    if header:
        with pytest.raises(InputError):
            read_ratings(path, kind=KINDS["t" if key == "o" else "o"])


def test_salmons_items_go_by_their_files_unless_the_list_has_their_numbers():
    path, stems = write("t", *SALMON), [name[:-4] for name in NAMES]
    assert set(read_ratings(path).item_ids) == set(NAMES)
    for ids in (stems, list(map(str, range(12)))):
        assert read_ratings(path, item_ids=ids).rows[0][1:] == tuple(
            ids[at] for at in ROWS["t"][0][1:]
        )


@pytest.mark.parametrize(
    ("key", "header", "line", "cause", "layout"),
    [
        ("o", "", "{x} {y} {z}", "seems to be in column 1", {"columns": {"odd": 1}}),
        ("o", "i,j,k", "{y},{z},{x}", "--odd-column NAME", {"columns": {"odd": "k"}}),
        (
            *("t", "", "{w},{p},{q},{r},{place}", "--shown-column ANCHOR,Y,Z"),
            {"columns": {"worker": 1, "shown": "2,3,4", "choice": 5}},
        ),
        ("t", "ref,a,b,response", "{P},{Q},{R},{at}", "--code TEXT=1", {"code": ["0=1", "1=2"]}),
        (
            *("t", "ref,a,b,answer,response", "{P},{Q},{R},{Q},{Y}", "--choice-column answer or"),
            {"columns": {"choice": "response"}},
        ),
        (
            *("o", "a,b,c,odd,response", "{P},{Q},{R},{P},{X}", "'odd' may hold the intended"),
            {"columns": {"choice": "response"}},
        ),
        (
            *("t", "anchor,positive,negative,correct", "{P},{Q},{R},{at}", "add --shown-column an"),
            {"columns": {"shown": "1,2,3", "choice": "correct"}, "code": ["0=1", "1=2"]},
        ),
        ("o", "odd,a,b,key.keys", "{X},{Y},{Z},{at}", "--ignore key.keys", {"ignore": "key.keys"}),
    ],
)
def test_an_unclear_order_is_refused_until_an_option_settles_it(key, header, line, cause, layout):
    path = write(key, header, line)
    with pytest.raises(InputError, match=cause):
        read_ratings(path, kind=KINDS[key])
    assert meaning(key, read_ratings(path, kind=KINDS[key], **layout).rows) == meaning(
        key, ROWS[key]
    )


@pytest.mark.parametrize("kind", KINDS.values())
@pytest.mark.parametrize(
    ("header", "line"),
    [("a,b,rating", "{x},{y},{place}"), ("", "{x},{y},{place}"), ("", "{X},{Y},0.{z}")],
)
def test_ratings_are_never_read_as_choices(kind, header, line):
    with pytest.raises(InputError, match="For ratings of pairs, give --scale"):
        read_ratings(write("o", header, line), kind=kind)


def test_a_missing_choice_is_noted_and_a_wrong_one_is_named():
    path = Path(write("t", "Center,Left,Right,Answer", "{P},{Q},{R},{Y}"))
    path.write_text(path.read_text() + "\nx,y,z,\nx,y,z,late")
    with pytest.raises(InputError, match=r"line 203: 'late' in 'Answer'.*--missing late"):
        read_ratings(path)
    assert "2 rows with no choice, first at line 202" in read_ratings(path, missing="late").notes[0]


@pytest.mark.parametrize(
    ("key", "header", "unanswered", "offering"),
    [
        ("t", "anchor,chosen,other", "0,NA,NA\n0,,\n0,late,late", "0,NA,1"),
        ("o", "odd,a,b", "NA,0,1\n,0,1\nlate,0,1", "0,NA,1"),
    ],
)
def test_a_gap_in_place_of_the_chosen_item_is_no_item(key, header, unanswered, offering):
    path = Path(write(key, header, "{x},{y},{z}"))
    path.write_text(f"{path.read_text()}\n{unanswered}")
    found = read_ratings(path, missing="late")
    assert (len(found.rows), len(found.item_ids)) == (200, 12)
    assert "3 rows with no choice, first at line 202" in found.notes[0]
    path.write_text(f"{path.read_text()}\n{offering}\nNA,2,3")
    assert read_ratings(path, missing="late").rows[-1][1:] == ("NA", "2", "3")


@pytest.mark.parametrize("gap", ["n/a", "NA", "-"])
@pytest.mark.parametrize(
    ("key", "header", "line", "more"),
    [
        ("t", "anchor,chosen,other", "{x},{y},{z}", "0,1,*\n*,2,3"),
        ("o", "odd,a,b", "{x},{y},{z}", "0,1,*\n0,*,*"),
        ("o", "a,b,c,odd", "{p},{q},{r},{x}", "0,1,*,0\n*,2,3,3"),
    ],
)
def test_a_gap_in_place_of_another_item_is_no_item(key, header, line, more, gap):
    path = Path(write(key, header, line))
    path.write_text(f"{path.read_text()}\n{more.replace('*', gap)}")
    with pytest.raises(InputError, match=f"line 202: '{gap}' seems to stand for a missing item"):
        read_ratings(path)
    found = read_ratings(path, missing=gap)
    assert (len(found.rows), len(found.item_ids)) == (200, 12)
    assert gap in read_ratings(path, item_ids=[*found.item_ids, gap]).rows[200]


def test_unsigned_rows_that_were_pasted_again_count_once_and_true_repeats_stay():
    lines = Path(write("t", "", "{x},{y},{z}")).read_text().splitlines()

    def read(lines):
        Path("c.csv").write_text("\n".join(["anchor,chosen,other", *lines]))
        return read_ratings("c.csv")

    assert read(lines * 2).rows == read(lines + lines[30:150]).rows == read(lines).rows
    assert read(lines[:20] * 3).rows == read(lines[:20]).rows
    assert "Left out 200 answers" in read(lines * 2).notes[0]
    for votes in (sorted(lines * 3), lines + lines[:50], lines[:1] * 300 + lines, lines[:4] * 2):
        assert len(read(votes).rows) == len(votes)


def test_the_numbers_that_pandas_heads_columns_with_are_no_items():
    found = read_ratings(write("t", "0,1,2", "{X},{Y},{Z}"), kind="triplet")
    assert (meaning("t", found.rows), len(found.item_ids)) == (meaning("t", ROWS["t"]), 12)


def test_unsigned_votes_that_list_the_majority_first_make_no_contrary_rater():
    Path("c.csv").write_text("anchor,chosen,other\n" + "x,y,z\nx,z,y\n" * 1000)
    votes = Counter((row[0], row[2]) for row in read_ratings("c.csv").rows)
    assert len(votes) == 2 * len({worker for worker, _ in votes})


def test_the_command_needs_no_kind_where_it_is_plain(toys):
    def estimate(path, out, *more, **keys):
        return pairgauge("estimate", path, "--estimator", "tally", "--out", out, *more, **keys)

    assert "Read 200 choices by 2 raters" in estimate(write("o", *THINGS), "first").output
    assert Path("first/answers.csv").read_text().startswith("worker,odd,a,b\n")

    path = write("o", "", "{x} {y} {z}")
    assert "--kind odd-one-out" in estimate(path, "out", expect=2).errors
    refusal = " ".join(estimate(path, "out", "--kind", "odd-one-out", expect=2).errors.split())
    assert "Add --odd-column 1 --a-column 2 --b-column 3" in refusal
