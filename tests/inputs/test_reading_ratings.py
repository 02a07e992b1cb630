import json
import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pairgauge import Columns, InputError, Range, read_ratings
from pairgauge.inputs import formats
from pairgauge.inputs.cells import NumberError, parse_numbers
from pairgauge.inputs.matrix import read_matrix
from pairgauge.text import guard, unguard

SCALE = (-3, 7)
ROWS = [("w1", "007", "NA", 1.5), ("Zoë", "1e3", "#010300", -2.25), ("w1", "NA", "1e3", 7.0)]
CLEAN = "worker,a,b,rating\nw1,007,NA,1.5\nZoë,1e3,#010300,-2.25\nw1,NA,1e3,7\n"
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")


def saved(content, name="ratings.csv"):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return Path(name)


def read(content, **options):
    return read_ratings(saved(content), SCALE, **options)


def pairs(ratings):
    return {(*sorted((a, b)), rating) for _, a, b, rating in ratings.rows}


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        SEMICOLONS,
        "sep=;\n" + SEMICOLONS,
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\n,,,\n\n"),
        CLEAN.replace("\n", ",,\n"),
        "Pilot study, second wave\n\n" + CLEAN,
        f'Here is "r.csv":\n```csv\n{CLEAN}```\nThat is all.\n',
        CLEAN.replace("-", "\N{MINUS SIGN}"),
        CLEAN.replace("worker,a,b,rating", "Subject ID,Item 1,ITEM 2,Similarity (1-7)"),
        CLEAN.replace("worker,a,b,rating", "rater,left_rock,right_rock,my_score"),
        CLEAN.replace("w1,NA", "worker,a,b,rating\nw1,NA"),
    ],
)
def test_the_way_a_file_was_saved_changes_nothing(content):
    ratings = read(content)
    assert ratings.rows == ROWS
    assert ratings.notes == ["'NA' counts as an item. If not, add --missing NA."]
    assert ratings.item_ids == ["007", "NA", "1e3", "#010300"]


def test_workbooks_parquet_and_json_lines_read_like_csv():
    frame = pd.DataFrame(ROWS, columns=["worker", "a", "b", "rating"])
    frame.to_excel("r.xlsx", index=False, startrow=2)
    frame.to_parquet("r.parquet")
    saved("\n".join(map(json.dumps, frame.to_dict("records"))), "r.jsonl")
    for name in ("r.xlsx", "r.parquet", "r.jsonl"):
        assert read_ratings(name, SCALE).rows == ROWS


def workbook(**sheets):
    with pd.ExcelWriter("r.xlsx") as book:
        for name, text in sheets.items():
            rows = pd.Series(text.splitlines()).str.split(",", expand=True)
            rows.to_excel(book, sheet_name=name, header=False, index=False)
    return "r.xlsx"


def test_the_first_sheet_with_ratings_is_read_and_named():
    about, matrix = "Pilot study\nrun by,the lab,2026", ",x,y\nx,0,1\ny,1,0"
    ratings = read_ratings(workbook(about=about, data=CLEAN, means=matrix), SCALE)
    assert ratings.rows == ROWS
    assert "Only 'data' was read, of 'about', 'data', 'means'" in ratings.notes[0]
    assert read_matrix(workbook(about=about, means=matrix), ["x", "y"])[0, 1] == 1
    with pytest.raises(InputError, match="sheet 'data', line 5: 'high' is not"):
        read_ratings(workbook(data=CLEAN + "w,x,y,high", means=matrix), SCALE)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "\nw1,007,NA,8\n", "line 6: The rating 8 is off the scale"),
        (CLEAN + '"two\nlines",007,NA,1\nw,007,NA,high\n', "line 7: 'high' is not a number"),
        (CLEAN + "w1,07,NA,1\n", "line 5: '07' is not among the items. Did you mean '007'"),
        (CLEAN + "w1,,NA,1\n", "line 5: an item is missing"),
        (CLEAN + "w1,007,NA,1,5\n", "line 5: there are 5 cells"),
        (CLEAN + 'w1,"007,NA,1\n', "line 5: .*quotes"),
        ("a,b,similarity,distance\n007,NA,1,2\n", "--rating-column"),
        ("a,b,rating,rating\n007,NA,1,2\n", "two columns named 'rating'"),
        ("worker,a,b,rating\n", "holds no ratings"),
        ("", "is empty"),
        (bytes(range(256)), "not text"),
    ],
)
def test_a_mistake_is_named_with_its_line(content, message):
    with pytest.raises(InputError, match=message):
        read(content, item_ids=["007", "NA", "1e3", "#010300"])


@pytest.mark.parametrize("name", ["r.xlsx", "r.parquet", "r.json"])
def test_a_damaged_file_is_refused(name):
    with pytest.raises(InputError, match=name):
        read_ratings(saved("[" * 100_000, name), SCALE)


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_ROWS"])
def test_limits_are_enforced(monkeypatch, limit):
    monkeypatch.setattr(formats, limit, 10)
    with pytest.raises(InputError, match="limit"):
        read(CLEAN * 20)


def test_whatever_is_left_out_is_noted():
    ratings = read("worker,a,b,rating,excluded\nw,x,y,1,false\nw,x,x,0\nw,y,z,\nv,x,z,2,TRUE\n")
    assert ratings.rows == [("w", "x", "y", 1)]
    assert ratings.notes == [
        "Left out 1 row marked as excluded, first at line 5.",
        "Left out 1 row with no rating, first at line 4.",
        "Left out 1 row comparing an item with itself, first at line 3.",
    ]


def test_ids_that_look_alike_are_one_item_and_a_change_of_case_is_noted():
    ratings = read("worker,a,b,rating\nw,café noir,tea,1\nw,cafe\u0301\xa0noir,Tea,2\n")
    assert ratings.item_ids == ["café noir", "tea", "Tea"]
    assert "differ only in case" in ratings.notes[0]


def test_low_and_high_are_a_range_only_around_the_rating():
    ratings = read("worker,a,b,rating,low,high\nw,x,y,2,1,3\nw,x,y,,1,2\nw,x,y,2,0,7\n")
    assert [row[3] for row in ratings.rows] == [Range(1, 3), Range(1, 2), 2]


def test_columns_can_be_named():
    content = CLEAN.replace("worker,a,b,rating", "who,this,that,Q7")
    assert read(content, columns=Columns("who", "this", "that", "q7")).rows == ROWS
    with pytest.raises(InputError, match=r"no column 'thsi'\. Did you mean 'this'"):
        read(content, columns=Columns("who", "thsi", "that", "q7"))


def test_without_a_worker_column_repeats_come_from_different_stand_ins():
    ratings = read("a,b,rating\nx,y,1\ny,x,2\nx,z,3\n")
    assert [row[0] for row in ratings.rows] == ["unnamed-1", "unnamed-2", "unnamed-1"]
    assert not ratings.names_raters


def test_an_mturk_batch_has_short_rows_and_rejected_work():
    ratings = read(
        "HITId,WorkerId,AssignmentStatus,Input.cue,Input.probe,Answer.q,Answer.remark,Approve,Reject\n"
        'h1,A1,Approved,cat,dog,5,"fine, thanks"\nh1,A2,Rejected,cat,dog,99,\n'
        "h2,A1,Submitted,cat,eel,2,\n"
    )
    assert ratings.rows == [("A1", "cat", "dog", 5), ("A1", "cat", "eel", 2)]
    assert ratings.notes == ["Left out 1 row of rejected work, first at line 3."]


@pytest.mark.parametrize("inputs", ["a1 b1 a2 b2 a3 b3", "w1_1 w2_1 w1_2 w2_2 w1_3 w2_3"])
def test_an_mturk_batch_can_have_several_pairs_in_a_row(inputs):
    names = ",".join(f"Input.{name}" for name in inputs.split())
    ratings = read(f"WorkerId,{names},Answer.q1,Answer.q3,Answer.q2\nA,p,q,p,r,q,r,1,3,2\n")
    assert pairs(ratings) == {("p", "q", 1), ("p", "r", 2), ("q", "r", 3)}


def test_an_mturk_batch_can_pack_its_answers_as_json():
    def batch(*forms):
        rows = [("A", "cat", "dog", form) for form in forms]
        names = ["WorkerId", "Input.cue", "Input.probe", "Answer.taskAnswers"]
        return pd.DataFrame(rows, columns=names).to_csv(index=False)

    forms = '[{"remark": "fine", "q": 5}]', '[{"q": {"1": false, "2": true}}]', "[{}]"
    ratings = read(batch(*forms, '[{"q": {"label": "3"}}]'))
    assert [row[3] for row in ratings.rows] == [5, 2, 3]
    assert ratings.notes == ["Left out 1 row with no rating, first at line 4."]
    with pytest.raises(InputError, match=r"line 3: Answer\.taskAnswers is not JSON"):
        read(batch(forms[0], '[{"q": 5'))


MATRICES = [
    "id,a,b,c\na,0,1,2.5\nb,1,0,3\nc,2.5,3,0\n",
    "distance,a,b,c\na,0,1,2.5\nb,1,0,3\nc,2.5,3,0\n",
    "Means\n\n;A;B;C\na;;1;2,5\nb;;;3\nc;;;\n",
    ",a,b\nb,1\nc,2.5,3\n",
    "a,b,c\na,0,1,2.5\nb,1,0,3\nc,2.5,3,0\n",
    "a,b,c\n0,1,2.5\n1,0,3\n2.5,3,0\n",
    ",c,a,b\nb,3,NA,-\na,2.5,-,1\nc,-,,\n",
    ",id,a,b,c\n0,a,0,1,2.5\n1,b,1,0,3\n2,c,2.5,3,0\n",
    "row,id,a,b,c,remark\n1,a,,1,2.5,odd\n2,b,,,3,\n3,c,,,,\n",
    "a,b,c,id\n0,1,2.5,a\n1,0,3,b\n2.5,3,0,c\n",
    "b,id,c,a\n1,a,2.5,0\n0,b,3,1\n3,c,0,2.5\n",
    "0,1,2.5\n1,0,3\n2.5,3,0\n",
]


@pytest.mark.parametrize("content", [*MATRICES, ",a,b,c\na,0,0,0\nb,1,0,0\nc,2.5,3,0\n"])
def test_a_matrix_gives_each_pair_once(content):
    ratings = read(content, item_ids=["a", "b", "c"])
    assert len(ratings.rows) == 3
    assert pairs(ratings) == {("a", "b", 1), ("a", "c", 2.5), ("b", "c", 3)}


@pytest.mark.parametrize("content", [MATRICES[-1], ",1,2,3\n1,0,1,2.5\n2,1,0,3\n3,2.5,3,0\n"])
def test_numbers_are_not_mistaken_for_ids_nor_ids_for_numbers(content):
    assert pairs(read(content)) == {("1", "2", 1), ("1", "3", 2.5), ("2", "3", 3)}


def test_a_triangle_with_numbered_ids_is_not_a_bare_square():
    ratings = read(",1,2\n2,1\n3,2.5,3\n", item_ids=["1", "2", "3"])
    assert pairs(ratings) == {("1", "2", 1), ("1", "3", 2.5), ("2", "3", 3)}


def test_both_halves_of_a_lopsided_matrix_count():
    assert len(read(",a,b,c\na,0,1,2\nb,4,0,3\nc,2,3,0\n").rows) == 6


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (MATRICES[0] + "Mean,1,1,2\n", "'Mean' is not in both"),
        ("id,a,b,c,d\na,0,1,2,3\nb,1,0,3,3\nc,2,3,0,3\n", "'d' is not in both"),
        (MATRICES[0].replace("3", "9"), "line 3: The rating 9 is off the scale"),
    ],
)
def test_a_faulty_matrix_is_refused(content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_read_matrix_mirrors_and_reorders():
    matrix = read_matrix(saved(MATRICES[3]), ["c", "a"])
    np.testing.assert_array_equal(matrix, [[np.nan, 2.5], [2.5, np.nan]])
    with pytest.raises(InputError, match="no row or column for the item 'd'"):
        read_matrix(saved(MATRICES[0]), ["a", "d"])


def test_an_ambiguous_number_is_settled_by_its_company_or_refused():
    assert parse_numbers(["1,250", "0,5"])["1,250"] == 1.25
    assert parse_numbers(["1,250", "0.5"])["1,250"] == 1250
    assert parse_numbers(["1,250"], largest=7)["1,250"] == 1.25
    with pytest.raises(NumberError, match=r"could mean 1250 or 1\.25"):
        parse_numbers(["1,250"])


@settings(derandomize=True, deadline=None)
@given(st.floats(allow_nan=False, allow_infinity=False), st.text(alphabet="'=+-@\t\r1.x"))
def test_numbers_and_guarded_text_read_back(number, text):
    assert parse_numbers([repr(number)]) == {repr(number): number}
    assert unguard(guard(text)) == text
    assert not guard(text).startswith(tuple("=+-@\t\r")) or math.isfinite(float(text))
