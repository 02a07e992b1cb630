import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform

from pairgauge import InputError, read_features
from pairgauge.features.encoding import Encoding

IDS = ["007", "NA", "café", "=1+1", "e"]
POINTS = np.random.default_rng(0).normal(size=(5, 3)) * [1, 5, 20]
FRAME = pd.DataFrame(POINTS, pd.Index(IDS, name="id")).add_prefix("dim_")
APART = squareform(pdist(POINTS))
SHOP = """id,name,price,grams,kind
a,Ant,1,900,toy
b,Bee,2,100,toy
c,Cup,3,500,pot
d,Dish,6,500,pot
"""


def every_distance(features, metric="euclidean"):
    return features.distances(*np.triu_indices(len(features.item_ids), 1), metric)


def written(text, name="features.csv"):
    Path(name).write_text(text)
    return name


def as_lists(frame):
    return pd.DataFrame({"id": frame.index, "embedding": frame.to_numpy().tolist()})


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("f.csv", lambda frame, name: frame.to_csv(name)),
        ("f.csv", lambda frame, name: frame.rename_axis(None).to_csv(name, sep=";", decimal=",")),
        ("f.csv", lambda frame, name: frame.rename_axis("sku").to_csv(name)),
        ("f.csv", lambda frame, name: as_lists(frame).to_csv(name)),
        (
            "f.jsonl",
            lambda frame, name: as_lists(frame).to_json(name, orient="records", lines=True),
        ),
        ("f.parquet", lambda frame, name: frame.rename_axis(None).to_parquet(name)),
        ("f.parquet", lambda frame, name: as_lists(frame).to_parquet(name)),
        ("f.npy", lambda frame, name: np.save(name, frame.loc[IDS])),
    ],
)
def test_every_format_gives_an_embedding_its_own_shape(name, write):
    write(FRAME[::-1], name)
    features = read_features(name, IDS)
    spread = np.sqrt(POINTS.var(axis=0).sum())
    assert features.values == pytest.approx((POINTS - POINTS.mean(axis=0)) / spread, abs=1e-6)
    assert features.description == f"{name} (3 numbers for 5 items)"


def test_arrays_and_frames_agree_and_have_cosine_distances():
    for given in (POINTS, POINTS.tolist(), FRAME[::-1], FRAME.reset_index()):
        cosine = every_distance(read_features(given, IDS), "cosine")
        assert cosine == pytest.approx(pdist(POINTS, "cosine"), abs=1e-5)


def test_attributes_count_equally_whatever_their_units():
    features = read_features(written(SHOP))
    assert features.encoding.columns == ["kind", "price", "grams"]
    variances = features.values.var(axis=0)
    assert [variances[:2].sum(), *variances[2:]] == pytest.approx([1 / 3] * 3)
    assert "left out 'name'" in features.notes[0]


def test_a_stored_encoding_puts_new_items_in_the_same_space():
    old = read_features(written(SHOP))
    encoding = Encoding.from_json(json.loads(json.dumps(old.encoding.to_json())))
    new = read_features(written("id,kind,grams,price\nx,pot,500,6\ny,7,500,6\n"), encoding=encoding)
    assert new.values[0] == pytest.approx(old.values[3])
    # An unknown category is as far from one known category as from another.
    assert new.values[1, 0] == new.values[1, 1]
    with pytest.raises(InputError, match="'grams' is missing"):
        read_features(written("id,kind,price\nx,pot,6\n"), encoding=encoding)


def test_an_array_can_follow_a_table_of_the_same_embedding():
    old = read_features(FRAME)
    assert (read_features(POINTS[:3], encoding=old.encoding).values == old.values[:3]).all()
    with pytest.raises(InputError, match="2 values, and the earlier features had 3"):
        read_features(POINTS[:, :2], encoding=old.encoding)


@pytest.mark.parametrize("columns", [1, 2])
@pytest.mark.parametrize("longer", [pd.DataFrame(POINTS), FRAME])
def test_a_longer_embedding_is_not_cut_to_fit(longer, columns):
    old = read_features(longer.iloc[:, :columns])
    with pytest.raises(InputError, match=f"3 values, and the earlier features had {columns}"):
        read_features(longer, encoding=old.encoding)


def test_items_may_lack_features():
    emptied = POINTS.copy()
    emptied[1] = np.nan
    for given in (emptied, FRAME.drop("NA")):
        features = read_features(given, IDS)
        assert features.known.tolist() == [True, False, True, True, True]
        assert np.isnan(every_distance(features)).sum() == 4
        assert "4 of 5 items" in features.description


def test_spare_rows_change_nothing():
    assert (read_features(FRAME, IDS[:4]).values == read_features(POINTS[:4]).values).all()


@pytest.mark.parametrize("square", [APART, 70 - APART, np.where(np.tri(5, k=-1), APART, np.nan)])
def test_the_diagonal_marks_a_matrix(square):
    pd.DataFrame(square, IDS, IDS).iloc[::-1, ::-1].to_csv("m.csv", index_label="id")
    for given in (square, pd.DataFrame(square, IDS, IDS)[::-1], "m.csv"):
        features = read_features(given, IDS)
        assert features.is_matrix
        assert features.values == pytest.approx(APART, abs=1e-4)


def test_any_other_square_array_is_vectors():
    assert not read_features(POINTS[:3]).is_matrix


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("b,Bee", "bb,Bee", r"line 3: 'bb' is not among the items.*Did you mean 'b'"),
        ("b,Bee", "a,Bee", "line 3: the id 'a' is a duplicate of line 2"),
        ("b,Bee", ",Bee", "line 3: the id is empty"),
        (",3,", ",inf,", "line 4: 'inf' is not a number"),
        (",3,", ",,", "line 4: column 'price' is empty"),
        (",3,", ",3,3,", "line 4: there are 6 cells"),
        ("00,", "00 g,", "line 2: '900 g' is not a number"),
        ("grams", "price", "two columns are named 'price'"),
        (SHOP, "id,name\na,Ant\nb,Bee\nc,Cup\nd,Dish\n", "use `pairgauge embed`"),
        (SHOP, "1,2\n3,4\n5,6\n7,8\n", "no header with a column named id"),
        (SHOP, "id,v\na,[1 2]\nb,[1 3]\nc,[1]\nd,[2 2]\n", "line 4: 'v' has 1 values"),
        (SHOP, "id,a,b,c,d\na,0,1,1,1\nb,1,0,,1\nc,1,,0,1\nd,1,1,1,0\n", "line 3: value 3"),
        (SHOP, "id,a,b,c,d\na,0,1,1,1\nb,1,9,1,1\nc,1,1,0,1\nd,1,1,1,0\n", "the diagonal"),
    ],
)
def test_a_mistake_in_a_file_is_named(old, new, message):
    with pytest.raises(InputError, match=f"features.csv.*{message}"):
        read_features(written(SHOP.replace(old, new)), list("abcd"))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (POINTS[:4], "4 rows for 5 items"),
        (np.where(np.eye(5, 3, k=-2), np.inf, POINTS), "row 3: column '0' is inf"),
        (np.zeros((5, 2, 2)), "one flat row"),
        ([[1, 2], [3]], "as many in each row"),
        (POINTS * 1j, "real numbers"),
        (FRAME.reset_index(drop=True), "'0' is not among the items"),
        ("missing.npy", "Cannot read missing.npy"),
    ],
)
def test_a_mistake_in_an_array_is_named(given, message):
    with pytest.raises(InputError, match=message):
        read_features(given, IDS)


def test_a_pickled_array_is_refused():
    np.save("objects.npy", np.array([{}] * 5), allow_pickle=True)
    with pytest.raises(InputError, match="not a whole NumPy array of numbers"):
        read_features("objects.npy", IDS)


@pytest.mark.parametrize("gap", ["", "NA", "nan"])
def test_numbers_mean_the_same_however_the_gaps_are_written(gap):
    text = f"id,x,y\na,1.250,+2\nb,.5,1e-3\nc,-3.,007\nd,{gap},{gap}\ne\n"
    features = read_features(written(text))
    expected = read_features([[1.25, 2], [0.5, 1e-3], [-3, 7]])
    assert features.known.tolist() == [True] * 3 + [False] * 2
    assert features.values[:3] == pytest.approx(expected.values)
    for wrong in ("1_0", "0x10", "inf", "1e999"):
        with pytest.raises(InputError, match=f"line 3: '{wrong}' is not a number"):
            read_features(written(text.replace(".5,", f"{wrong},")))
