"""Files with a tempting wrong reading: each is right, or refused with an option that helps."""

import json
import re
import shlex
import struct
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet
from scipy.io import savemat

from pairgauge import Histogram, InputError, read_ratings, read_results
from pairgauge.scale import Scale
from tests.support.command_line import pairgauge

PAIRS = [("oak", "elm"), ("oak", "fir"), ("elm", "fir")]
ROWS = [
    (worker, a, b, rating)
    for worker, ratings in (("p1", (6, 2, 3)), ("p2", (7, 1, 4)))
    for (a, b), rating in zip(PAIRS, ratings, strict=True)
]


def table(header, row, *further):
    """Each of `ROWS` in the form `row`."""
    lines = [row.format(w=w, a=a, b=b, r=r, n=n) for n, (w, a, b, r) in enumerate(ROWS)]
    return "\n".join([header, *lines, *further]) + "\n"


def read(content, name="r.csv", scale=(1, 7), **layout):
    Path(name).write_text(content, encoding="utf-8")
    return read_ratings(name, scale, **layout)


def triples(ratings):
    return sorted((*sorted(row[1:3]), row[3]) for row in ratings.rows)


def suggested(error, option):
    """The layout that each of the message's uses of an option gives."""
    role = option.removesuffix("-column")
    for quoted in re.findall(rf"--{option}[ =]('[^']*'|\S*[^\s.,])", str(error)):
        value = shlex.split(quoted)[0]
        yield {option: value} if role == option else {"columns": {role: value}}


@pytest.mark.parametrize(
    "content",
    [
        table("WorkerId,Input.a,Input.b,Input.score,Answer.q", "{w},{a},{b},3,{r}"),
        table("ASSIGNMENT:worker_id,INPUT:a,INPUT:b,INPUT:score,OUTPUT:x", "{w},{a},{b},3,{r}"),
        table("participant,left,right,distance,dial.response,dial.rt", "{w},{a},{b},2,{r},1.5"),
        table("participant,left,right,distance,key.keys", "{w},{a},{b},2,{r}"),
        table("Participant Private ID,cue,probe,Response,X,Y", "{w},{a},{b},{r},{n},3"),
        table("rater,s1,s2,fit_score,verdict_judgment", "{w},{a},{b},{r},yes"),
        table("rater,ok1,ok2,pic1Path,pic2Path,response", "{w},,,{a},{b},{r}", "p1,y,n,,,0"),
        table("rater,a,b,rating,practice", "{w},{a},{b},{r},no", "p1,cat,dog,1,yes"),
        table("rater,a,b,rating,is_catch", "{w},{a},{b},{r},0", "p1,cat,dog,1,1"),
        "rater,Example: cat vs dog,oak vs elm,oak vs fir,elm vs fir\np1,1,6,2,3\np2,1,7,1,4\n"
        "Std. Dev.,0,1,1,1\n",
        table("rater,a,b,rating,attention_check", "{w},{a},{b},{r},1"),
        table("rater,pair,rating", "{w},{a}_{b},{r}"),
        table("rater,stimuli,response", '{w},"[""{a}"", ""{b}""]",[{r}]'),
        table("rater,a,b,rating,path", '{w},{a},{b},{r},"[{{""x"":1}},{{""x"":2}}]"'),
        table(
            "WorkerId,AssignmentStatus,t,a,b,rating",
            "{w},,Approved,{a},{b},{r}",
            "q,,Rejected,oak,elm,1",
        ),
        'rater,a,b,rating\np1,"oak,oak,elm","elm,fir,fir","6,2,3"\np2,"oak,oak,elm","elm,fir,fir","7,1,4"',
        "rater,w1,w2,rating\np1,oak|oak|elm,elm|fir|fir,6|2|3\np2,oak|oak|elm,elm|fir|fir,7|1|4",
        "rater,oak-elm,oak-fir,elm-fir\np1,6,2,3\np2,7,1,4\nMean,6.5,1.5,3.5\n",
        "rater,oak-elm,oak-fir,elm-fir\np1,6,2,3\np2,7,1,4\n,6.5,1.5,3.5\n",
        "p2,p1,word1,word2\n7,6,oak,elm\n1,2,oak,fir\n4,3,elm,fir\n",
        pd.DataFrame(ROWS, columns=["worker", "a", "b", "rating"]).to_json(),
        "item1,item2,p1,p2,M\noak,elm,6,7,6.5\noak,fir,2,1,1.5\nelm,fir,3,4,3.5\n",
        "rater,1. oak - elm,2. oak - fir,3. elm - fir,Timing - First,Timing - Last\n"
        "p1,6,2,3,1,2\np2,7,1,4,1,2\n",
    ],
)
def test_the_one_reading_is_found(content):
    assert sorted(read(content).rows) == sorted(ROWS)


@pytest.mark.parametrize(
    ("content", "cause", "option"),
    [
        (table("rater,a,b,rating", "{w},{a},{b},{r}", "p3,oak,elm,unsure"), "not a num", "missing"),
        (table("rater,a,b,rating", "{w},{a},{b},{r}", "p3,oak,elm,-9"), "off the scale", "missing"),
        (
            table("rater,a,b,rating,zone", "{w},{a},{b},{r},end", "p1,oak,elm,PLAY,x"),
            "'zone'",
            "where",
        ),
        (
            table("rater,a,b,rating,task", "{w},{a},{b},{r},x", "p1,cat,dog,1,practice"),
            "task",
            "where",
        ),
        (table("rater,a,b,rating,condition", "{w},{a},{b},{r},{w}"), "'condition'", "ignore"),
        (table("rater,item1,item2,item3,response", "{w},{a},{b},yew,{r}"), "hold items", "ignore"),
        (table("rater,a,b,score,response", "{w},{a},{b},{n},{r}"), "each hold", "rating-column"),
        (table("rater,a,b,distance,pick", "{w},{a},{b},2,{r}"), "each hold", "rating-column"),
        ("a,b,p1,Bo\noak,elm,6,7\noak,fir,2,1\nelm,fir,3,4\n", "each rater", "rating-column"),
        (
            "a,b,Al,Bo,mean\noak,elm,6,7,6.5\noak,fir,2,1,1.5\nelm,fir,3,4,3.5\n",
            "each rater",
            "rating-column",
        ),
        (table("rater,a,b,pick,conf_rating", "{w},{a},{b},{r},{n}"), "each hold", "rating-column"),
        (table("rater,a,b,response,dial", "{w},{a},{b},1,{r}"), "each hold", "rating-column"),
        (
            table("rater,a,b,pick.keys,sure.response", "{w},{a},{b},{r},{n}"),
            "hold",
            "rating-column",
        ),
        (
            table("rater,a,b,rating,sense", "{w},{a},{b},{r},look", "p1,oak,elm,1,smell"),
            "'sense'",
            "where",
        ),
        (
            table("rater,a,b,rating,kind", "{w},{a},{b},{r},x", "p1,cat,dog,1,Practice"),
            "'kind'",
            "where",
        ),
        (
            table("rater,a,b,rating", "{w},{a},{b},{r}", "p3,oak,elm,4 - no opinion"),
            "opinion",
            "missing",
        ),
        (
            "rater,condition,oak-elm,oak-fir,elm-fir\np1,x,6,2,3\np2,x,7,1,4\np3,y,1,1,1\n",
            "'condition'",
            "where",
        ),
        (
            "Sure? oak vs elm,Sure? oak vs fir,Sure? elm vs fir,"
            "Alike? oak vs elm,Alike? oak vs fir,Alike? elm vs fir\n1,1,1,6,2,3\n1,1,1,7,1,4\n",
            "several questions",
            "pairs",
        ),
    ],
)
def test_a_refusal_names_the_cause_and_an_option_that_reads_the_file(content, cause, option):
    with pytest.raises(InputError, match=cause) as refusal:
        read(content)
    found = []
    for layout in suggested(refusal.value, option):
        with suppress(InputError):
            found.append(triples(read(content, **layout)))
    assert sorted((*sorted(row[1:3]), row[3]) for row in ROWS) in found


def test_a_message_names_the_missing_role_and_lists_likely_columns_first():
    junk = ",".join(f"meta{letter}x" for letter in "cdefghkmnopqstuvw")
    content = table(f"{junk},Input.a,Input.b,Answer.p,Answer.q", "x," * 17 + "{a},{b},{r},{r}1")
    with pytest.raises(InputError, match=r"'Answer.p', 'Answer.q' could each hold the rating"):
        read(content, scale=(0, 100))
    with pytest.raises(InputError, match=r"the two items, among 'Answer.p', 'Input.a'"):
        read(table(f"{junk},Input.a,Answer.p", "x," * 17 + "{a},{r}"))


@pytest.mark.parametrize(
    "content",
    [
        table("VP,a,b,rating", "{w},{a},{b},{r}"),
        table("participant,session_id,a,b,rating", "anon,{w},{a},{b},{r}"),
        table("", "{w},{a},{b},{r}"),
        json.dumps(
            {
                w: [{"a": a, "b": b, "rating": r} for v, a, b, r in ROWS if v == w]
                for w in ("p1", "p2")
            }
        ),
    ],
)
def test_an_unusual_rater_column_is_never_dropped(content):
    with pytest.raises(InputError, match="If those are raters") as refusal:
        read(content)
    assert read(content, **next(suggested(refusal.value, "worker-column"))).rows == ROWS


def test_a_column_that_might_name_raters_who_share_no_pair_is_pointed_out():
    rows = "u,x,y,1\nu,x,z,2\nv,y,z,3\nv,w,x,4\n"
    assert "--worker-column who" in read("who,a,b,rating\n" + rows).notes[0]
    with pytest.raises(InputError, match="--worker-column worker_hash"):
        read("worker_hash,a,b,rating\n" + rows)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (table("who,item,rating", "{w},{a},{r}"), "two items"),
        (table("rater,g1,g2,cue,probe,rating", "{w},g{n},g{r},{a},{b},{r}"), "--a-column cue"),
        ("rater,left,right,distance,pick\np1,x,y,1,6\np1,x,z,2,2\n", "each hold"),
        (",x,y,z\noak,1,7,3\nelm,7,1,4\nfir,3,4,1\n", "two items"),
        ("oak vs elm,oak vs fir,elm vs fir,oak vs yew,elm vs. yew\n1,2,3,4,5\n", "several ways"),
        (
            "s,probe,stim1,stim2,resp\n" + "s,1,2,3,1\ns,2,3,1,2\ns,3,1,2,1\n" * 4,
            "all hold items",
        ),
    ],
)
def test_a_table_that_only_resembles_a_shape_is_refused(content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


def test_files_must_fit_together():
    frame = pd.DataFrame(ROWS, columns=["participant", "a", "b", "rating"]).assign(participant=1)
    frame.to_csv("x.csv", index=False)
    frame.to_csv("copy.csv", index=False)
    frame.assign(rating=1).to_csv("y.csv", index=False)
    with pytest.raises(InputError, match="x and copy hold the same answers"):
        read_ratings(["x.csv", "copy.csv"], (1, 7))
    with pytest.raises(InputError, match="same rater") as refusal:
        read_ratings(["x.csv", "y.csv"], (1, 7))
    found = read_ratings(["x.csv", "y.csv"], (1, 7), **next(suggested(refusal.value, "ignore")))
    assert {row[0] for row in found.rows} == {"x", "y"}


@pytest.mark.parametrize("rows", ["1 2 3\n2 3 4\n3 4 1\n4 1 2\n1 3 2", "x,y,z,1\ny,z,x,2\nz,x,y,1"])
def test_triplets_with_no_header_are_not_pairs(rows):
    with pytest.raises(InputError, match="cannot tell which columns hold the two items"):
        read(rows)


def test_a_matrix_may_have_a_margin_and_marks_on_its_diagonal():
    assert [row[3] for row in read(",,0,6,2.5\n,,6,0,3\n,,2.5,3,0\n").rows] == [6, 2.5, 3]
    with pytest.raises(InputError, match="add --missing x"):
        read(",a,b,c\na,x,1,2\nb,1,x,3\nc,2,3,x\n")
    assert len(read_ratings("r.csv", (1, 7), missing="x").rows) == 3


def test_an_interval_is_no_pair_of_raters_and_lists_may_be_ids_or_histograms():
    rows = "x,y,2,0.5,1,3\nx,z,4,0.5,3,5\ny,z,5,1,3,7\n"
    assert [row[3] for row in read("a,b,distance,sd,low,high\n" + rows).rows] == [2, 4, 5]
    found = read('worker,a,b,rating,histogram\nw,"[0, 1]",[2],4,"[0.5, 0.5]"\n')
    assert found.rows == [("w", "[0, 1]", "[2]", Histogram((0.5, 0.5)))]


def test_raters_may_all_agree():
    assert len(read(table("worker,a,b,rating,page", "{w},{a},{b},3,{n}")).rows) == len(ROWS)


def test_a_square_table_of_raters_and_pairs_is_no_matrix():
    rows = "6,2,3\n7,4,1\n5,1,2\n"
    assert len(read("oak-elm,oak-fir,elm-fir\n" + rows).rows) == 9
    with pytest.raises(InputError, match="a column for each pair"):
        read("Q1,Q2,Q3,Q4\n6,2,3,1\n7,3,1,4\n5,1,2,3\n6,2,1,3\n")


def test_numbers_along_an_edge_are_ids_or_ratings_as_the_user_says():
    def edged(ids):
        rows = zip(ids, ("0,6,2", "6,0,3", "2,3,0"), strict=True)
        return f"0,{','.join(ids)}\n" + "".join(f"{i},{row}\n" for i, row in rows)

    assert read(edged(["11", "12", "13"]), ids="both").item_ids == ["11", "12", "13"]
    with pytest.raises(InputError, match="--ids both or --ids none"):
        read(edged("123"))
    assert [len(read(edged("123"), ids=ids).rows) for ids in ("both", "none")] == [3, 6]


def test_a_half_of_zeros_with_a_gap_or_a_slip_gives_no_ratings():
    rows = ["a,0,1,2,3,4", "b,0,0,5,6,7", "c,0,,0,1,2", "d,0,0,0,0,3", "e,0,0,0,0,0"]
    content = "\n".join([",a,b,c,d,e", *rows])
    assert len(read(content, scale=(0, 7), item_ids=list("edxabc")).rows) == 10
    with pytest.raises(InputError, match="nearly all 0s") as refusal:
        read(content.replace("d,0", "d,3"), scale=(0, 7))
    assert "--half upper" in str(refusal.value)
    assert len(read_ratings("r.csv", (0, 7), half="upper").rows) == 10


def test_a_ragged_triangle_with_a_value_missing_is_refused():
    with pytest.raises(InputError, match="line 3: the rows of the triangle shrink"):
        read(",a,b,c,d,e\na,1,2,3,4\nb,5,6\nc,1,2\nd,3\n")


@pytest.mark.parametrize(
    ("own", "high", "wrong"), [(7, "similar", "different"), (1, "different", "similar")]
)
def test_a_diagonal_at_the_wrong_end_is_refused(own, high, wrong):
    for form in (
        ",a,b,c\na,*,4,2\nb,4,*,3\nc,2,3,*",
        "a,b,rating\nx,x,*\ny,y,*\nz,z,*\nx,y,2\ny,z,1",
    ):
        rows = read(form.replace("*", str(own)), scale=Scale(1, 7, high)).rows
        with pytest.raises(InputError, match=f"suggests --high {high}.*--ignore diagonal"):
            read_ratings("r.csv", Scale(1, 7, wrong))
        assert read_ratings("r.csv", Scale(1, 7, wrong), ignore="diagonal").rows == rows


def test_the_command_does_as_told_and_warns_of_the_diagonal(toys):
    Path("r.csv").write_text(",a,b,c\na,7,7,1\nb,7,7,3\nc,1,3,7\n")
    options = ["--scale", "1", "7", "--high", "different", "--estimator", "tally", "--out", "out"]
    last = pairgauge("estimate", "r.csv", *options).output.splitlines()[-1]
    assert last.startswith("Warning: near and far may be reversed")
    assert "suggests --high similar" in last
    assert last in Path("out/report.html").read_text()
    far, near = read_results("out").matrix[0, 1:]
    assert near < far


def test_a_gap_in_place_of_a_rated_item_is_no_item():
    text = "a,b,rating\noak,elm,6\noak,fir,2\nelm,*,3"
    with pytest.raises(InputError, match=r"line 4: 'N/A' seems to stand for a missing item"):
        read(text.replace("*", "N/A"))
    assert "'NA' counts as an item" in read(text.replace("*", "NA")).notes[-1]
    assert read_ratings("r.csv", (1, 7), missing="NA").item_ids == ["oak", "elm", "fir"]


def test_unsigned_ratings_that_are_there_twice_count_once():
    ratings = np.random.default_rng(0).integers(1, 8, 120)
    text = "a,b,rating\n" + "".join(f"i{n},i{n + 1},{r}\n" for n, r in enumerate(ratings))
    assert read(text * 2).rows == read(text).rows
    Path("r (1).csv").write_text(text)
    with pytest.raises(InputError, match="hold the same answers"):
        read_ratings(["r.csv", "r (1).csv"], (1, 7))


@pytest.mark.parametrize("chances", [[0.7, 0.3], [0.95, 0.02, 0.01, 0.01, 0.01]])
def test_unnamed_raters_who_agree_for_long_on_easy_pairs_all_count(chances):
    ratings = np.tile(1 + np.random.default_rng(0).choice(len(chances), 300, p=chances), 2)
    ratings[-1] = 7
    text = "".join(f"i{n % 300},i{n % 300 + 1},{r}\n" for n, r in enumerate(ratings))
    assert len(read("a,b,rating\n" + text).rows) == 600


def test_long_files_that_are_named_after_their_raters_are_read():
    def raters(header, cells, **settings):
        for name in ("ada", "bo"):
            lines = (f"i{n},i{n + 1},{cells(name, n)}" for n in range(120))
            Path(f"{name}.csv").write_text("\n".join([header, *lines]))
        return {row[0] for row in read_ratings(["ada.csv", "bo.csv"], **settings).rows}

    signed = raters("a,b,rater,rating", lambda name, n: f"{name},{n % len(name)}", scale=(0, 2))
    assert signed == raters("a,b,is_same", lambda _, n: n % 3 == 0, kind="same") == {"ada", "bo"}


def test_whole_numbers_are_one_id_however_they_are_written():
    assert {row[0] for row in read("rater,a,b,rating\n1,x,y,1\n1.0,x,z,2\n").rows} == {"1"}
    assert read("a,b,rating\n1,2.0,1\n2,3.0,2\n").item_ids == ["1", "2", "3"]
    assert read("a,b,rating\n1.0,1.10,1\n1.1,2.0,2\n").item_ids == ["1.0", "1.10", "1.1", "2.0"]
    assert read("a,b,rating\n1.0,2.0,1\n", item_ids=["1", "2"]).rows[0][1:] == ("1", "2", 1)


@pytest.mark.parametrize("first", ['"Oh," he said.', '"Unclosed', '12" vinyl'])
def test_a_tsv_may_have_bare_quotes(first):
    found = read(f's1\ts2\tscore\n{first}\tb\t1\nend"\tb\t2\n', "r.tsv")
    assert found.item_ids == [first, "b", 'end"']


def test_a_quoted_tsv_keeps_its_quoting():
    ids = ['say "hi"', "two\nlines", "a\ttab"]
    frame = pd.DataFrame({"a": ids[:2], "b": ids[1:], "rating": 1})
    assert read(frame.to_csv(sep="\t", index=False), "r.tsv").item_ids == ids


def test_a_models_predictions_are_no_answers():
    def results(rating):
        return [{"from_name": "q", "value": {"choices": [f"{rating} - words"]}}]

    tasks = [
        {
            "data": {"text1": a, "text2": b, "score": 1},
            "annotations": [
                *({"completed_by": w, "result": results(r)} for w, *p, r in ROWS if p == [a, b]),
                {"completed_by": "p3", "result": results(1), "was_cancelled": True},
            ],
            "predictions": [{"result": results(5)}] * 4,
        }
        for a, b in PAIRS
    ]
    assert sorted(read(json.dumps(tasks), "r.json").rows) == sorted(ROWS)


def test_a_broken_off_session_is_noted_and_never_read_by_another_column():
    Path("data/out").mkdir(parents=True)
    files = {
        "p1.csv": "a,b,distance,dial.response\noak,elm,1,6\noak,fir,2,2\n",
        "p2.csv": "a,b,distance\noak,elm,1\n",
        "p3.csv": "",
        "p3.log": "no data",
        "out/summary.json": "{}",
    }
    for name, content in files.items():
        Path("data", name).write_text(content)
    with pytest.raises(InputError, match=r"--rating-column dial\.response"):
        read_ratings("data", (1, 7))
    found = read_ratings(["data", "data/p1.csv"], (1, 7), columns={"rating": "dial.response"})
    assert found.rows == ROWS[:2]
    assert found.notes == ["p2 and 1 more: No ratings were found."]
    Path("data/p4.csv").write_text("a,b,other\noak,elm,1\n")
    with pytest.raises(InputError, match=r"p4\.csv has no column"):
        read_ratings("data", (1, 7), columns={"rating": "dial.response"})


def test_one_of_several_arrays_must_be_picked():
    matrix = np.array([[0, 1, 2.5], [1, 0, 3], [2.5, 3, 0]])
    savemat("r.mat", {"before": matrix, "after": 2 * matrix})
    with pytest.raises(InputError, match="'before', 'after'"):
        read_ratings("r.mat", (1, 7))
    assert [row[3] for row in read_ratings("r.mat", (1, 7), sheet="after").rows] == [2, 5, 6]
    np.save("matrix.npy", matrix)
    np.save("ids.npy", ["oak", "=elm", "7"])
    assert read_ratings("matrix.npy", (1, 7)).item_ids == ["oak", "=elm", "7"]


@pytest.mark.parametrize("name", ["r.mat", "r.npy"])
def test_a_damaged_array_is_refused(name):
    with pytest.raises(InputError, match=f"{name} is not a"):
        read("[" * 1000, name)


def test_the_roles_are_those_of_the_kind():
    same = read("worker,a,b,is_same\nw,x,y,TRUE\nw,x,z,no\n", scale=None, kind="same")
    assert [row[3] for row in same.rows] == [1, 0]


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        ({"wher": "a=b"}, "Did you mean 'where'"),
        ({"where": "phase"}, "COLUMN=VALUE"),
        ({"where": "a=oka"}, "No row has 'a' equal to 'oka'. It holds 'oak', 'elm'"),
        ({"code": "low=x"}, "TEXT=NUMBER"),
        ({"pairs": "{a}"}, "once each"),
        ({"columns": {"odd": "a"}}, "the roles are worker, a, b, rating"),
        ({"columns": {"a": 9}}, "no column 9"),
        ({"shape": "matrix"}, "not a square or a triangle"),
        ({"header": 99}, "ends before line 99"),
    ],
)
def test_a_wrong_layout_is_refused(layout, message):
    with pytest.raises(InputError, match=message):
        read(table("rater,a,b,rating", "{w},{a},{b},{r}"), **layout)


def test_small_files_that_unpack_to_huge_tables_are_refused_before_they_do():
    parquet.write_table(pa.table({"a": pa.nulls(11_000_000)}), "r.parquet")
    book = openpyxl.Workbook()
    book.active["A1"], book.active["Z1048576"] = "a", "x"
    book.save("r.xlsx")
    with zipfile.ZipFile("r.ods", "w") as archive:
        gap = '<table:table-row table:number-rows-repeated="1048574"/>'
        cell = '<table:table-cell table:number-columns-repeated="25"/><x office:value-type="f"/>'
        archive.writestr("content.xml", f'<table:table table:name="s">{gap}{cell}')
    with zipfile.ZipFile("r.xlsb", "w") as archive:
        extent = struct.pack("<4I", 0, 2**20 - 1, 0, 25)
        archive.writestr("xl/worksheets/sheet1.bin", b"\x94\x01\x10" + extent)
    Path("r.xls").write_bytes(struct.pack("<2H2I3H", 0x200, 14, 0, 2**16, 0, 256, 0))
    Path("r.jsonl").write_text("".join(f'{{"key{n}": 1}}\n' for n in range(9000)))
    for suffix, message in [
        ("parquet", "11,000,000 rows"),
        ("xlsx", "row 1,048,576 and column 26"),
        ("xlsb", "row 1,048,576 and column 26"),
        ("xls", "row 65,536 and column 256"),
        ("ods", "stray cell"),
        ("jsonl", "different keys"),
    ]:
        with pytest.raises(InputError, match=message):
            read_ratings(f"r.{suffix}", (1, 7))
