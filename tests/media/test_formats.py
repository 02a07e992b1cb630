"""Each format is checked, and is served without metadata but otherwise unchanged."""

import base64
import io
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image, ImageOps, ImageSequence

from pairgauge import InputError
from pairgauge.media import checked_digest, media_type, without_metadata
from tests.support.media import SECRET, clip, picture, played, tagged_picture

PICTURES = {
    "a.jpg": ("JPEG", {}),
    "progressive.jpeg": ("JPEG", {"progressive": True, "restart_marker_blocks": 1}),
    "a.png": ("PNG", {}),
    "moving.png": ("PNG", {"frames": 3}),
    "moving.gif": ("GIF", {"frames": 3}),
    "a.webp": ("WEBP", {}),
    "moving.webp": ("WEBP", {"frames": 3}),
    "a.avif": ("AVIF", {}),
    "a.bmp": ("BMP", {}),
    "really-a-jpeg.png": ("JPEG", {}),
}
CLIPS = {
    "a.wav": {"sound": "pcm_s24le"},
    "a.mp3": {"sound": "libmp3lame"},
    "a.flac": {"sound": "flac"},
    "a.aac": {"sound": "aac"},
    "a.m4a": {"sound": "aac"},
    "a.ogg": {"sound": "vorbis"},
    "a.opus": {"sound": "libopus"},
    "a.mp4": {"sound": "aac", "video": "libx264", "turn": 90},
    "a.mov": {"video": "libx264"},
    "a.webm": {"sound": "libopus", "video": "libvpx"},
}
LOAD = """async ([tag, address]) => {
    const element = Object.assign(document.createElement(tag), {src: address});
    await new Promise((done, failed) => {
        element.onload = element.oncanplaythrough = done;
        element.onerror = () => failed(new Error(address.slice(0, 20)));
    });
    return [element.naturalWidth ?? element.videoWidth, element.duration?.toFixed(1)];
}"""


def seen(content):
    with Image.open(io.BytesIO(content)) as image:
        return [
            (
                ImageOps.exif_transpose(frame).convert("RGBA").tobytes(),
                *map(frame.info.get, ("icc_profile", "duration", "loop")),
            )
            for frame in ImageSequence.Iterator(image)
        ]


def sample(name):
    if name in CLIPS:
        return clip(name, **CLIPS[name]) + SECRET * 9
    kind, options = PICTURES[name]
    return tagged_picture(kind, **options)


@pytest.mark.parametrize("name", [*PICTURES, *CLIPS])
def test_metadata_goes_and_all_else_stays(name):
    content = sample(name)
    served = without_metadata(name, content)
    assert SECRET not in served
    assert b"51.5007" not in served
    if name in CLIPS:
        assert played(served) == played(Path(name).read_bytes())
    else:
        assert seen(served) == seen(content)
    assert checked_digest(name, content) == checked_digest(name, content + SECRET)


def test_a_cameras_preview_goes():
    with_preview = tagged_picture("MPO", frames=2)
    assert without_metadata("a.jpg", with_preview).count(b"\xff\xd8\xff") == 1
    assert checked_digest("a.jpg", with_preview) == checked_digest("a.jpg", tagged_picture("JPEG"))


def test_a_browser_shows_what_is_served_at_the_same_size_and_length(browser):
    def load(name, content):
        address = f"data:{media_type(name)};base64,{base64.b64encode(content).decode()}"
        return page.evaluate(LOAD, ["video" if name in CLIPS else "img", address])

    with browser.new_page() as page:
        for name in [*PICTURES, *CLIPS]:
            content = sample(name)
            assert load(name, without_metadata(name, content)) == load(name, content), name


@pytest.mark.parametrize("name", [*PICTURES, *CLIPS])
def test_a_file_that_is_cut_short_or_is_no_media_is_refused(name):
    content = sample(name)
    for broken in content[: len(content) * 2 // 3], content[:20], b"<html>Not found</html>":
        with pytest.raises(InputError, match=r"is damaged|is not a picture"):
            checked_digest(name, broken)
    assert without_metadata(name, SECRET) == b""


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("a.wav", {"sound": "adpcm_ms"}, "encoded as adpcm_ms.* Convert it"),
        ("a.wav", {"sound": "pcm_f64le"}, "encoded as pcm_f64le"),
        ("a.m4a", {"sound": "alac"}, "encoded as alac"),
        ("a.mov", {"video": "prores", "pixels": "yuv422p10le"}, "encoded as prores.* libx264"),
        ("a.mp4", {"video": "mpeg4"}, "encoded as mpeg4"),
        ("a.mp4", {"video": "libx264", "pixels": "yuv444p"}, "encoded as h264 in yuv444p"),
        ("a.ogv", {"video": "libvpx"}, "encoded as vp8"),
        ("a.wav", {"sound": "libmp3lame", "muxer": "mp3"}, r"really a \.mp3 file"),
    ],
)
def test_what_browsers_cannot_play_is_refused_but_a_stored_one_is_served(name, options, message):
    content = clip(name, **options)
    with pytest.raises(InputError, match=message):
        checked_digest(name, content)
    served = without_metadata(name, content)
    assert SECRET not in served
    assert played(served) == played(content)


def test_a_wav_is_whole_whatever_its_tags_say_or_if_it_states_no_length():
    content = clip("a.wav", "pcm_s16le")
    size = content.index(b"data") + 4
    streamed = content[:size] + b"\xff" * 4 + content[size + 4 :]
    assert (
        len(
            {
                checked_digest("a.wav", c)
                for c in (content, content.replace(b"Ada ", b"data"), streamed)
            }
        )
        == 1
    )


def test_a_picture_that_browsers_cannot_show_is_refused():
    with pytest.raises(InputError, match="Save it as PNG or JPEG"):
        checked_digest("scan.png", picture("TIFF"))


def test_a_playlist_is_not_followed_to_other_files():
    clip("real.wav", "pcm_s16le")
    assert without_metadata("a.wav", b"ffconcat version 1.0\nfile real.wav\n") == b""


def test_media_types_do_not_depend_on_the_machine():
    names = ["a.m4a", "a.OGG", "a.flac", "a.m4v", "a.webp", "a.html"]
    expected = "audio/mp4 audio/ogg audio/flac video/mp4 image/webp application/octet-stream"
    assert list(map(media_type, names)) == expected.split()


def test_the_decoders_are_not_imported_until_they_are_needed():
    code = "import sys, pairgauge.inputs.item_checks; assert not {'av', 'PIL'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
