"""The faults that the fuzzer has found. `python -m tests.fuzz` looks for more."""

import json
import struct
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.io

from pairgauge import InputError, Study, read_features, read_items, read_ratings, read_results
from pairgauge.campaign.setup.spec import CampaignSpec
from pairgauge.questions.widget import scale_widget
from pairgauge.results.model_file import StoredModel
from pairgauge.scale import Scale
from pairgauge.text import escaped
from pairgauge_tasks.platforms import platform_type
from tests.fuzz.targets import IDS, SQUARE, TESTS
from tests.support.campaigns import write_campaign, write_rows

READERS = [read_items, lambda path: read_ratings(path, (1, 7)), lambda p: read_features(p, IDS)]


def change(path, old, new):
    content = Path(path).read_bytes()
    assert old in content
    Path(path).write_bytes(content.replace(old, new))


@pytest.mark.parametrize("read", READERS)
def test_damage_that_a_library_does_not_expect_is_refused(read):
    np.save("a.npy", SQUARE)
    change("a.npy", b"}", b" ")
    pd.DataFrame({"id": IDS, "legs": 4}).to_parquet("a.parquet", compression=None)
    change("a.parquet", b"cow", b"\xff\xff\xff")
    SQUARE.to_excel("a.xlsx")
    sheet = zipfile.ZipFile("a.xlsx").getinfo("xl/worksheets/sheet1.xml")
    with Path("a.xlsx").open("r+b") as file:
        file.seek(sheet.header_offset + len(sheet.FileHeader()))
        file.write(b"\xff" * 8)
    for name in ("a.npy", "a.parquet", "a.xlsx"):
        with pytest.raises(InputError, match=f"{name} is not a"):
            read(name)


def test_a_matlab_file_on_which_scipy_would_crash_is_refused():
    scipy.io.savemat("a.mat", {"ratings": SQUARE.to_numpy()})
    of_doubles = struct.pack("<II", 9, 8 * SQUARE.size)
    change("a.mat", of_doubles, struct.pack("<II", 0, 8 * SQUARE.size))
    with pytest.raises(InputError, match="not a MATLAB file"):
        read_ratings("a.mat", (1, 7))


def test_thousands_of_empty_columns_are_not_each_tried_for_a_matrixs_ids():
    rows = [("worker", "a", "b", "rating"), *((f"w{n}", "ant", "bee", 2) for n in range(20))]
    write_rows("a.csv", [(*row, *[""] * 9000) for row in rows])
    assert len(read_ratings("a.csv", (1, 7)).rows) == 20


def test_half_a_character_in_a_features_name_does_no_harm():
    rows = [{"id": name, "\ud800": legs} for legs, name in enumerate(IDS)]
    Path("a.json").write_text(json.dumps(rows))
    assert read_features("a.json", IDS).values.shape == (5, 1)


@pytest.mark.parametrize("column", ["id", "kind"])
def test_half_a_character_in_a_cell_of_features_does_no_harm(column):
    rows = [{"id": name, "kind": "ab"[at % 2]} for at, name in enumerate(IDS)]
    rows[0][column] = "\ud800"
    Path("a.json").write_text(json.dumps(rows))
    assert len(read_features("a.json", [escaped(row["id"]) for row in rows]).values) == 5


def test_half_a_character_in_the_ids_of_a_square_of_features_does_no_harm():
    ids = ["\ud800", *IDS[1:]]
    rows = [{"id": a, **{b: int(a != b) for b in ids}} for a in ids]
    Path("a.json").write_text(json.dumps(rows))
    assert len(read_features("a.json", list(map(escaped, ids))).values) == 5


@pytest.mark.parametrize("name", ["~.csv", "9" * 5000], ids=["no such home", "too long"])
def test_a_path_that_the_system_refuses_is_named_with_its_line(name):
    with pytest.raises(InputError, match=r"line \d+: items"):
        CampaignSpec.read(write_campaign(".", 3, items=name), platform_type)


def test_a_seed_must_be_whole():
    with pytest.raises(InputError, match="whole number"):
        Study(IDS, high="different", seed=4.0)


def test_a_scale_of_any_size_has_a_widget():
    assert not scale_widget(Scale(0, 1e308), None, None, None).choices


@pytest.mark.parametrize("points", [1e30, np.nan])
def test_a_model_with_no_checksum_and_impossible_points_is_refused(points):
    arrays = dict(np.load(TESTS / "results/models/1-rating.npz"))
    arrays.pop("checksum", None)
    arrays["draws.points"][:, 0] = points
    np.savez("model.npz", **arrays)
    with pytest.raises(InputError, match="damaged"):
        read_results(".")


def test_a_model_whose_arrays_were_changed_is_refused():
    with Path("model.npz").open("wb") as file:
        StoredModel.read(TESTS / "results/models/1-rating.npz").write(file)
    assert read_results(".").matrix.shape == (8, 8)
    arrays = dict(np.load("model.npz"))
    np.savez("model.npz", **arrays | {"draws.offsets": arrays["draws.offsets"][:, 1:]})
    with pytest.raises(InputError, match="damaged"):
        read_results(".")


@pytest.mark.parametrize("edit", [{"settings": 1.5}, {"answers": [True]}, {"chosen": [[1]]}])
def test_a_study_with_values_of_the_wrong_type_is_refused(edit):
    contents = json.loads(zipfile.ZipFile(TESTS / "studies/format-1.zip").read("study.json"))
    with zipfile.ZipFile("study", "w") as archive:
        archive.writestr("study.json", json.dumps(contents | edit))
    with pytest.raises(InputError):
        Study.load("study")
