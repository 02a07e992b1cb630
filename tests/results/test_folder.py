import errno
import json
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pairgauge import Histogram, InputError, Range, arrays, read_items, read_ratings, read_results
from pairgauge.errors import PairgaugeError
from pairgauge.inputs.matrix import read_matrix
from pairgauge.results import tables
from pairgauge.results.folder import write_results
from pairgauge.results.writing import from_frame, write_csv
from tests.support.campaigns import read_rows
from tests.support.results import SCALE, results_for, results_from

IDS = ["=1+1", "-5", "@x", "'=y", "007", "NA", 'say "a, b"', "id"]
VAGUE = [("+w", "007", "NA", Range(-1.5, 2)), ("+w", "-5", "@x", Histogram((0.1, 0.0, 0.9)))]
OUT = Path("out")


@pytest.fixture(scope="module")
def results():
    return results_for(IDS, extra_rows=VAGUE)


def test_our_files_read_back_unchanged(results, monkeypatch):
    monkeypatch.setattr(arrays, "PAIRS_AT_ONCE", 5)
    monkeypatch.setattr(tables, "_MATRIX_ROWS_AT_ONCE", 3)
    write_results(OUT, results, ["parquet", "npy"])
    estimate, saved = results.estimate, read_results(OUT)
    for name in ("answers.csv", "answers.parquet"):
        rows = read_ratings(OUT / name, SCALE, IDS).rows
        assert rows[-2:] == VAGUE
        assert rows[:-2] == list(results.answers.iloc[:-2, :4].itertuples(index=False, name=None))
    assert saved.item_ids == IDS == np.load(OUT / "ids.npy").tolist()
    for matrix in (saved.matrix, read_matrix(OUT / "matrix.csv", IDS), np.load(OUT / "matrix.npy")):
        np.testing.assert_allclose(matrix, estimate.matrix, atol=1e-6)
    np.testing.assert_allclose(saved.sd, estimate.sd, atol=1e-6)
    assert len(pd.read_parquet(OUT / "distances.parquet")) == 28


def test_no_cell_is_a_formula_and_negative_numbers_stay_numbers(results):
    write_results(OUT, results)
    cells = {
        cell
        for file in OUT.glob("*.csv")
        for row in read_rows(file)
        for cell in (*row, *row.values())
    }
    assert {"'=1+1", "'@x", "'+w", "-5"} <= cells
    assert all(float(cell) < 0 for cell in cells if cell.startswith(tuple("=+-@")))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.text("ab1 ,;|'\"=-é\\", min_size=1).map(str.strip).filter(bool), min_size=3))
def test_any_text_survives_a_table(tmp_path_factory, texts):
    path = tmp_path_factory.mktemp("table") / "items.csv"
    write_csv(path, [from_frame(pd.DataFrame({"id": range(len(texts)), "text": texts}))])
    assert [item.text for item in read_items(path)] == texts


@pytest.mark.parametrize(("estimator", "histograms"), [("tri-exp", 15), ("latent", 11)])
def test_the_contract_holds(estimator, histograms):
    items = results_for("abcdef").items
    rows = [("w", a, b, 1.0) for a, b in [*list(combinations("abcdef", 2))[:11], "ba"]]
    write_results(OUT, results_from(rows, items, estimator))
    distances, pdfs = pd.read_csv(OUT / "distances.csv"), pd.read_csv(OUT / "pdfs.csv")
    assert list(distances) == ["a", "b", "distance", "sd", "low", "high", "answers"]
    assert distances["answers"].tolist() == [2] + [1] * 10 + [0] * 4
    assert (distances["low"] <= distances["high"]).all()
    assert list(pdfs) == ["a", "b", "known", "p1", "p2", "p3", "p4"]
    assert (len(pdfs), pdfs["known"].sum()) == (histograms, 11)
    np.testing.assert_allclose(pdfs.iloc[:, 3:].sum(axis=1), 1, atol=1e-5)
    assert list(pd.read_csv(OUT / "raters.csv"))[:3] == ["worker", "answers", "weight"]
    assert read_rows(OUT / "payments.csv") == []
    assert json.loads((OUT / "summary.json").read_text())["answers"] == 12


def test_raters_whom_the_estimate_left_out_are_listed_with_no_weight(results):
    answers = pd.concat([results.answers, results.answers[:3].assign(worker="eve")])
    extra = pd.DataFrame({"worker": ["eve", "idle"], "excluded": [True, False]})
    extra = pd.concat([results.raters.assign(excluded=False), extra])
    write_results(OUT, replace(results, answers=answers.reset_index(drop=True), raters=extra))
    raters = {row["worker"]: row for row in read_rows(OUT / "raters.csv")}
    assert [raters["eve"][key] for key in ("answers", "weight", "excluded")] == ["3", "0", "true"]
    assert raters["idle"]["answers"] == "0"
    assert float(raters["ann"]["agreement"]) > 0.9


def test_raw_work_is_written_without_an_estimate(results):
    write_results(OUT, replace(results, estimate=None))
    assert len(read_rows(OUT / "answers.csv")) == len(results.answers)
    assert (OUT / "summary.json").exists()
    with pytest.raises(InputError, match="not a results folder"):
        read_results(OUT)


def test_a_full_disk_leaves_the_earlier_files_whole(results, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    write_results(OUT, results)
    before = {file: file.read_bytes() for file in OUT.iterdir()}
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(PairgaugeError, match=r"answers\.csv: No space left"):
        write_results(OUT, results_for("xyz"))
    assert {file: file.read_bytes() for file in OUT.iterdir()} == before


def test_two_exports_at_once_leave_one_whole_result(results):
    with ThreadPoolExecutor() as pool:
        list(pool.map(write_results, [OUT, OUT], [results, results_for("xyz")]))
    summary = json.loads((OUT / "summary.json").read_text())
    assert summary["items"] == len(read_results(OUT).item_ids)
    assert summary["answers"] == len(read_rows(OUT / "answers.csv"))


def test_a_format_that_the_folder_has_is_kept_up_to_date(results):
    write_results(OUT, results, ["npy", "parquet"])
    write_results(OUT, results_for("xyz"))
    assert np.load(OUT / "matrix.npy").shape == (3, 3)
    assert len(pd.read_parquet(OUT / "distances.parquet")) == 3


def test_an_altered_results_folder_is_refused(results):
    write_results(OUT, results)
    file = OUT / "distances.csv"
    file.write_text("".join(file.read_text().splitlines(keepends=True)[:-2]))
    with pytest.raises(InputError, match="altered"):
        read_results(OUT)
