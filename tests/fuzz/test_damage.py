"""The faults that the fuzzer has found. `python -m tests.fuzz` looks for more."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pairgauge import InputError, Study, read_features, read_items, read_ratings, read_results
from pairgauge.results.model_file import StoredModel
from tests.fuzz.targets import IDS, SQUARE, TESTS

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
