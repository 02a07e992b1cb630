"""Small real pictures, sounds and videos, with metadata of every sort."""

import io
from pathlib import Path

import av
import numpy as np
from PIL import ExifTags, Image, ImageCms, PngImagePlugin

SECRET = b"Ada Lovelace"
TAGS = {"title": "Ada Lovelace", "artist": "Ada Lovelace", "location": "+51.5007-000.1246/"}
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def noise(seed, width=48, height=32):
    return np.random.default_rng(seed).integers(0, 256, (height, width, 3), dtype=np.uint8)


def picture(kind="PNG", seed=0, frames=1, **options):
    first, *rest = (Image.fromarray(noise(seed + n)) for n in range(frames))
    if rest:
        options |= {"save_all": True, "append_images": rest, "duration": 70, "loop": 3}
    first.save(content := io.BytesIO(), kind, **options)
    return content.getvalue()


def tagged_picture(kind, seed=0, frames=1, **options):
    """Turned by its EXIF, and with SECRET wherever the format has room."""
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    exif[ExifTags.Base.Artist] = SECRET.decode()
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSMapDatum] = SECRET.decode()
    text = PngImagePlugin.PngInfo()
    text.add_text("Author", SECRET.decode())
    options |= {"exif": exif.tobytes(), "xmp": b"<x>%s</x>" % SECRET, "comment": SECRET}
    return picture(kind, seed, frames, pnginfo=text, icc_profile=PROFILE, **options) + SECRET


def clip(path, sound=None, video=None, seconds=1, pitch=440, pixels="yuv420p", turn=0, muxer=None):
    """Writes a file with these codecs and with TAGS, and returns its content."""
    options = {"movflags": "+faststart"} if str(path).endswith((".mp4", ".m4a", ".mov")) else {}
    with av.open(str(path), "w", muxer, container_options=options) as file:
        file.metadata.update(TAGS)
        frames = {}
        if video:
            stream = file.add_stream(video, 10, width=48, height=32, pix_fmt=pixels)
            if turn:
                stream.set_display_rotation(turn)
            frames[stream] = [av.VideoFrame.from_ndarray(noise(n)) for n in range(10 * seconds)]
        if sound:
            stream = file.add_stream(sound, 48_000, {"strict": "experimental"}, layout="stereo")
            wave = np.sin(np.arange(48_000 * seconds, dtype=np.float32) * pitch / 7_639) / 2
            frame = av.AudioFrame.from_ndarray(wave[None], "flt", "mono")
            frame.sample_rate, frame.pts = 48_000, 0
            frames[stream] = [frame]
        for stream in frames:
            stream.metadata.update(title=TAGS["title"])
        for stream, given in frames.items():
            for frame in [*given, None]:
                file.mux(stream.encode(frame))
    return Path(path).read_bytes()


def played(content):
    """The samples of the sound, and each frame's time, rotation and pixels."""
    sound, frames = [], []
    with av.open(io.BytesIO(content)) as file:
        for frame in (frame for packet in file.demux() for frame in packet.decode()):
            if isinstance(frame, av.VideoFrame):
                pixels = frame.to_ndarray(format="rgb24").tobytes()
                frames.append((round(frame.time, 3), frame.rotation, pixels))
            else:
                sound.append(frame.to_ndarray().T.tobytes())
    return b"".join(sound), frames
