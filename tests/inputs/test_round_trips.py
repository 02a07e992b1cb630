"""Seeded properties: whatever is written in a supported shape reads back, or is refused."""

import csv
import json
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from pairgauge import InputError, read_ratings

SEEDS = range(4)
SCALE = (0, 9)
WORDS = ["red oak", "elm", "Zoë", "007", "a", "b", "rating", "fir, noble", "s1", "s2", "x.png"]


def write(rows, rng):
    separator = rng.choice(list(",;\t "))
    name = "r.csv" if separator in ",;" else "r.txt"
    with Path(name).open("w", newline="", encoding="utf-8") as file:
        blank = "NA" if separator == " " else ""
        filled = [[blank if cell is None else cell for cell in row] for row in rows]
        csv.writer(file, delimiter=separator).writerows(filled)
    return name


def some_ids(rng, size):
    if rng.random() < 0.3:
        return [str(number) for number in rng.permutation(size) + rng.choice([1, 101])]
    return [str(word) for word in rng.choice(WORDS, size, replace=False)]


def triples(rows):
    return sorted((*sorted(row[-3:-1]), row[-1]) for row in rows)


def matrix_rows(matrix, half, diagonal, filler):
    """`filler` fills the other half. With "ragged", that half has no cells at all."""
    rows = []
    for a, values in enumerate(matrix.tolist()):
        kept = [
            (b == a and diagonal) or (b < a and half != "upper") or (b > a and half != "lower")
            for b in range(len(values))
        ]
        cells = [value if keep else filler for value, keep in zip(values, kept, strict=True)]
        rows.append([cell for cell in cells if cell != "ragged"])
    return rows


@pytest.mark.parametrize("ids", ["both", "top", "side", "none"])
@pytest.mark.parametrize("half", ["both", "upper", "lower"])
def test_a_matrix_reads_back_in_any_form_and_order(ids, half):
    inferred = trials = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        size = rng.integers(4, 9)
        names = some_ids(rng, size)
        upper = np.triu(rng.integers(2, 19, (size, size)) / rng.choice([2, 2, 3]) // 0.5 / 2, 1)
        matrix = upper + upper.T
        diagonal = bool(rng.integers(2))
        filler = None if half == "both" else [None, 0, "ragged"][seed % 3]
        rows = matrix_rows(matrix, half, diagonal, filler)
        if ids in ("both", "side"):
            rows = [[name, *row] for name, row in zip(names, rows, strict=True)]
        if ids in ("both", "top"):
            rows.insert(0, ["id"] * (ids == "both") + names)
        path = write(rows, rng)
        items = [[*rng.permutation(names).tolist(), "extra"], None][seed % 2]
        items = names if ids == "none" else items
        expected = [(names[a], names[b], matrix[a, b]) for a, b in combinations(range(size), 2)]
        trials += 1
        try:
            found = read_ratings(path, SCALE, items)
            inferred += 1
        except InputError:
            stated = {"diagonal": diagonal or filler != "ragged" or ids in ("both", "side")}
            found = read_ratings(path, SCALE, items, ids=ids, **stated)
        assert triples(found.rows) == triples(expected), (seed, Path(path).read_text())
    assert inferred >= 0.9 * trials


@pytest.mark.parametrize("seed", SEEDS)
def test_an_array_reads_back(seed):
    rng = np.random.default_rng(seed)
    size = rng.integers(4, 9)
    upper = np.triu(rng.integers(1, 90, (size, size)) / 10, 1)
    matrix, names = upper + upper.T * (seed % 2), some_ids(rng, size)
    expected = triples((names[a], names[b], upper[a, b]) for a, b in combinations(range(size), 2))
    np.save("r.npy", matrix.astype(np.float32))
    np.savetxt("r.txt", matrix, header="mean ratings")
    savemat("r.mat", {"D": matrix, "n": size, "title": "trees"})
    for name in ("r.npy", "r.txt", "r.mat"):
        assert triples(read_ratings(name, SCALE, names).rows) == expected
    np.save("r.npy", upper[np.triu_indices(size, 1)])
    assert triples(read_ratings("r.npy", SCALE, names, half="upper").rows) == expected
    np.save("r.npy", np.stack([matrix] * 3))
    assert triples(read_ratings("r.npy", SCALE, names, sheet="*").rows) == sorted(expected * 3)


def long_table(frame, rng):
    return write([frame.columns, *frame.to_numpy()], rng)


def no_header(frame, rng):
    return write(frame[["worker", "a", "b", "rating"]].to_numpy(), rng)


def row_names(frame, rng):
    return write([frame.columns, *([n, *row] for n, row in enumerate(frame.to_numpy(), 1))], rng)


def pair_columns(frame, rng):
    form = rng.choice(["{} vs {}", "{}|{}", "How alike? [{} & {}]", "Rate - {} - {}"])
    frame = frame.assign(pair=list(map(form.format, frame.a, frame.b)))
    wide = frame.pivot(index="worker", columns="pair", values="rating").reset_index()
    return write([wide.columns, *wide.astype(object).fillna("NA").to_numpy()], rng)


def rater_columns(frame, rng):
    wide = frame.pivot(index=["a", "b"], columns="worker", values="rating").reset_index()
    return write([wide.columns, *wide.astype(object).fillna("NA").to_numpy()], rng)


def file_each(frame, rng):
    Path("data").mkdir()
    for worker, own in frame.groupby("worker"):
        own.drop(columns="worker").to_csv(f"data/{worker}.csv", index=False)
    return "data"


def nested_json(frame, rng):
    sessions = [
        {"worker": worker, "trials": own.drop(columns="worker").to_dict("records")}
        for worker, own in frame.groupby("worker")
    ]
    Path("r.json").write_text(json.dumps(sessions, indent=int(rng.integers(2))))
    return "r.json"


def wrapped(frame, rng):
    form = rng.choice(['{{"Q0": {}}}', "{} - some words", "Some words ({})", '[{{"rating": {}}}]'])
    return long_table(frame.assign(rating=list(map(form.format, frame.rating))), rng)


@pytest.mark.parametrize(
    "save",
    [
        long_table,
        no_header,
        row_names,
        pair_columns,
        rater_columns,
        file_each,
        nested_json,
        wrapped,
    ],
)
@pytest.mark.parametrize("seed", SEEDS)
def test_a_table_reads_back_in_any_shape_and_order(save, seed):
    rng = np.random.default_rng(seed)
    names = some_ids(rng, rng.integers(4, 8))
    pairs = [rng.permutation(pair).tolist() for pair in combinations(names, 2)]
    rows = [(f"r{n}", a, b, rng.integers(19) / 2) for n in range(1, 5) for a, b in pairs]
    frame = pd.DataFrame(rows, columns=["worker", "a", "b", "rating"])
    frame = frame.sample(frac=0.9, random_state=seed)
    path = save(frame[rng.permutation(frame.columns)], rng)
    stated = {}
    if save is no_header:
        stated = {"worker": 1, "a": 2, "b": 3, "rating": 4}
    found = read_ratings(path, SCALE, [None, sorted(names)][seed % 2], stated)
    assert sorted(found.rows) == sorted(frame.itertuples(index=False, name=None))
