import os
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageCms

from pairgauge import InputError, embed, read_features, read_items
from pairgauge.embedding.embed import EXTRA_MODULES
from pairgauge.embedding.pictures import as_shown
from pairgauge.items import Item
from tests.support.command_line import pairgauge

SMALL_TEXT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"


@pytest.fixture
def models():
    if not all(map(find_spec, EXTRA_MODULES)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("the extra `models` is missing")


def nearest(vectors):
    return (vectors @ vectors.T - 2 * np.eye(len(vectors))).argmax(axis=1).tolist()


@pytest.mark.usefixtures("no_models")
def test_colours_are_in_cielab_and_need_no_extra():
    Path("items.csv").write_text("id,label,color\n=a,snow,#fff\nb,rose,red\nc,coal,#000000\n")
    lab = [[100, 0, 0], [53.24, 80.09, 67.2], [0, 0, 0]]
    assert embed(read_items("items.csv")) == pytest.approx(np.array(lab), abs=0.05)
    for out in ("made/lab.csv", "lab.parquet"):
        pairgauge("embed", "items.csv", "--out", out)
        features = read_features(out, ["=a", "b", "c"])
        assert features.values == pytest.approx(read_features(lab).values, abs=0.001)
    refusal = pairgauge("embed", "items.csv", "--out", "x.csv", "--content", "text", expect=1)
    assert "'.[models]'" in refusal.errors
    assert "overwrite" in pairgauge("embed", "items.csv", "--out", "items.csv", expect=2).errors


@pytest.mark.parametrize(
    ("items", "options", "message"),
    [
        ([Item("a", audio="a.wav")], {}, "'a' is a sound"),
        ([Item("a", color="#fff"), Item("b")], {}, "'a' is a colour and 'b' is text"),
        ([Item("a", image="http://127.0.0.1/a.png")], {}, "'a' is a link"),
        ([Item("a")], {"content": "image"}, "'a' has no image"),
        ([Item("a", color="#fff")], {"model": "any"}, "Colours need no model"),
        (["a"], {}, "read_items"),
    ],
)
def test_items_that_cannot_be_embedded_are_named(items, options, message):
    with pytest.raises(InputError, match=message):
        embed(items, **options)


def test_pictures_are_read_as_raters_see_them():
    def shown(picture, name, **options):
        picture.save(name, **options)
        return np.asarray(as_shown(Path(name)), dtype=int)

    greys = np.arange(0, 240, 10, dtype=np.uint8).reshape(4, 6)
    plain = Image.fromarray(greys)
    expected = shown(plain, "plain.png")
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    assert (shown(plain.rotate(90, expand=True), "turned.png", exif=exif) == expected).all()
    assert (shown(Image.fromarray(greys.astype(np.uint16) * 257), "deep.png") == expected).all()
    assert (shown(Image.new("RGBA", (3000, 1)), "clear.png") == 0xF3).all()
    assert (shown(Image.new("P", (4, 4)), "clear.gif", transparency=0) == 0xF3).all()

    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"....").replace(b"bXYZ", b"rXYZ").replace(b"....", b"bXYZ")
    red = Image.new("RGB", (4, 4), "red")
    assert shown(red, "blue.png", icc_profile=swapped)[0, 0] == pytest.approx([0, 0, 255], abs=2)
    assert shown(red, "red.png", icc_profile=b"broken")[0, 0].tolist() == [255, 0, 0]

    Path("cut.png").write_bytes(Path("plain.png").read_bytes()[:50])
    with pytest.raises(InputError, match=r"cut\.png is damaged"):
        as_shown(Path("cut.png"))


# One test, so that only one of the processes that share the suite waits for PyTorch to load.
@pytest.mark.usefixtures("models")
def test_real_models_put_like_beside_like(capsys):
    words = [Item("dog"), Item("1", label="lorry"), Item("2", text="a puppy")]
    record = Item("3", fields=(("vehicle", "truck"), ("remarks", "")))
    assert nearest(embed([*words, record], SMALL_TEXT_MODEL, progress=False)) == [2, 3, 0, 1]
    assert "%|" not in capsys.readouterr().err

    Path("pictures").mkdir()
    rows, columns = np.indices((64, 64))
    patterns = [rows // 4, rows // 8 + columns // 8, rows // 5, rows // 7 + columns // 7]
    for number, pattern in enumerate(patterns):
        Image.fromarray(pattern % 2 == 0).save(f"pictures/{number}.png")
    assert nearest(embed(read_items("pictures"))) == [2, 3, 0, 1]
    assert "Loading weights" in capsys.readouterr().err

    Path("empty").mkdir()
    with pytest.raises(InputError, match="Cannot load empty as a model for pictures"):
        embed(read_items("pictures"), "empty")
