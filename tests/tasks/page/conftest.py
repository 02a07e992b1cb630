import wave
from contextlib import ExitStack

import pytest
from PIL import Image

from tests.support.campaigns import write_rows
from tests.support.page import write_video
from tests.support.prolific import TOKEN
from tests.support.stage import AWKWARD, Stage


@pytest.fixture
def stage(browser, tmp_path, monkeypatch):
    monkeypatch.setenv("PROLIFIC_API_TOKEN", TOKEN)
    with ExitStack() as stack:
        made = Stage(stack, browser, tmp_path)
        yield made
        assert not made.complaints


@pytest.fixture(scope="module")
def mixed_items(tmp_path_factory):
    """Three items, which between them have every kind of content."""
    folder = tmp_path_factory.mktemp("items")
    Image.new("RGB", (40, 30), "teal").save(folder / "a.png")
    with wave.open(str(folder / "b.wav"), "wb") as sound:
        sound.setparams((1, 1, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(range(100)) * 8)
    write_video(folder / "c.webm")
    rows = [
        ("id", "label", "text", "color", "image", "audio", "video"),
        ("a", AWKWARD, "", "", "a.png", "", ""),
        ("b", "", "", "#cc5500", "", "b.wav", ""),
        ("c", "", "A word that is " + "very" * 30 + " long", "", "", "", "c.webm"),
    ]
    write_rows(folder / "items.csv", rows)
    return folder / "items.csv"
