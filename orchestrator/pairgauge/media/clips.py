"""Checking sound and video, and copying them without their metadata."""

import io
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import av
from av.audio.stream import AudioStream
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from pairgauge.errors import InputError
from pairgauge.media.suffixes import media_kind, suffix

Track = AudioStream | VideoStream


@dataclass(frozen=True)
class _Container:
    muxer: str
    suffixes: tuple[str, ...]
    codecs: tuple[str, ...]
    """Those that current browsers play from it."""
    options: Mapping[str, str] = field(default_factory=dict)


_PCM = ("pcm_u8", "pcm_s16le", "pcm_s24le", "pcm_s32le", "pcm_f32le", "pcm_alaw", "pcm_mulaw")
# By the name of FFmpeg's demuxer.
_CONTAINERS = {
    "wav": _Container("wav", (".wav",), _PCM),
    "mp3": _Container("mp3", (".mp3",), ("mp3",), {"id3v2_version": "0"}),
    "flac": _Container("flac", (".flac",), ("flac",)),
    "aac": _Container("adts", (".aac",), ("aac",)),
    "ogg": _Container("ogg", (".ogg", ".oga", ".opus"), ("vorbis", "opus", "flac")),
    "mov": _Container(
        "mp4",
        (".mp4", ".m4a", ".m4v", ".mov"),
        ("h264", "vp9", "av1", "aac", "mp3", "opus", "flac"),
        {"movflags": "+faststart"},
    ),
    "matroska": _Container("webm", (".webm",), ("vp8", "vp9", "av1", "vorbis", "opus")),
}
_H264_PIXELS = ("yuv420p", "yuvj420p")
_CONVERT = {
    "audio": "Convert it, as with `ffmpeg -i FILE new.wav`.",
    "video": "Convert it, as with `ffmpeg -i FILE -c:v libx264 -pix_fmt yuv420p new.mp4`.",
}
# Padding and a held last frame make a whole clip a little shorter than it says.
_SLACK_SECONDS, _SLACK_SHARE = 0.25, 0.05
_STATES_MP3_LENGTH = re.compile(rb"(Xing|Info)\0\0\0").search
# A recorder that cannot go back to its header leaves a size of this or more.
_UNKNOWN_WAV_SIZE = 0x7FFF_0000
_MP3_FRAME = re.compile(rb"\xff[\xe0-\xff]").match
# For FLAC's polynomial, x^16 + x^15 + x^2 + 1.
_CRC_16 = [byte << 1 ^ byte << 2 ^ 0x8003 * (byte.bit_count() % 2) for byte in range(256)]


def check_clip(name: str, content: bytes) -> None:
    """Read every packet, and decode all of the sound and the key frames of the video."""
    with _opened(name, content) as (source, tracks):
        _check_format(name, source, tracks)
        for track in tracks:
            if isinstance(track, VideoStream):
                track.codec_context.skip_frame = "NONKEY"
        frames, seconds = 0, 0.0
        for packet in _packets(source):
            if packet.stream in tracks:
                frames += len(packet.decode())
            if packet.pts is not None and packet.time_base:
                end = (packet.pts + (packet.duration or 0)) * packet.time_base
                seconds = max(seconds, float(end))
        frames += sum(len(track.decode(None)) for track in tracks)
        if not frames:
            raise _damaged("there is nothing to play")
        if _is_cut_short(source, content, seconds):
            raise _damaged(f"it breaks off after {seconds:.1f} s")


def has_pictures(name: str, content: bytes) -> bool:
    """Whether a browser would show moving pictures, and not only play sound."""
    with _opened(name, content) as (_, tracks):
        return any(isinstance(track, VideoStream) for track in tracks)


def strip_clip(name: str, content: bytes) -> bytes:
    """The same packets in a new container, with no tags, chapters, cover or further tracks."""
    with _opened(name, content) as (source, tracks), TemporaryDirectory() as folder:
        container = _container(source)
        # A file, because moving an MP4's index to the front reads the output back.
        path = Path(folder, "clip")
        options = {"fflags": "+bitexact", **container.options}
        # A stored clip may have codecs that fit only the wider format: MOV, or Matroska.
        is_usual = all(_codec(track) in container.codecs for track in tracks)
        muxer = container.muxer if is_usual else _demuxer(source)
        with av.open(path, "w", muxer, container_options=options) as copy:
            copies = {
                track.index: copy.add_stream_from_template(track, opaque=True) for track in tracks
            }
            copy.start_encoding()  # Otherwise a clip with no packets would leave no file.
            for packet in _packets(source):
                if packet.stream in tracks:
                    packet.stream = copies[packet.stream.index]
                    copy.mux(packet)
        return path.read_bytes()


@contextmanager
def _opened(name: str, content: bytes) -> Iterator[tuple[InputContainer, list[Track]]]:
    """The file, and the tracks of it that a browser would play."""
    options = {
        # Other formats include playlists, for which FFmpeg would open further files and addresses.
        "format_whitelist": ",".join(_CONTAINERS),
        # Searching a WAV for a codec other than the one it states takes 40 times as long.
        "max_probe_packets": "1",
    }
    try:
        source = av.open(io.BytesIO(content), "r", container_options=options)
    except (av.FFmpegError, OSError):
        raise InputError(
            "is damaged, or is not sound or video that browsers play. Replace it with a whole "
            f"copy. If it plays for you: {_CONVERT[media_kind(name) or 'video']}"
        ) from None
    with source:
        moving = [s for s in source.streams.video if Disposition.attached_pic not in s.disposition]
        tracks = [*(moving[:1] if media_kind(name) == "video" else ()), *source.streams.audio[:1]]
        if not tracks:
            raise _damaged("there is nothing to play")
        try:
            yield source, tracks
        except InputError:
            raise
        except av.FFmpegError as error:
            raise _damaged(str(error.strerror)) from None
        except ValueError as error:
            raise _damaged(str(error)) from None


def _demuxer(source: InputContainer) -> str:
    return source.format.name.partition(",")[0]


def _container(source: InputContainer) -> _Container:
    return _CONTAINERS[_demuxer(source)]


def _codec(track: Track) -> str:
    if not (context := track.codec_context):
        return "an unknown codec"
    name = context.codec.canonical_name
    if name == "h264" and isinstance(track, VideoStream):
        pixels = track.codec_context.pix_fmt
        return name if pixels in _H264_PIXELS else f"{name} in {pixels}"
    return name


def _packets(source: InputContainer) -> Iterator["av.Packet[Any]"]:
    """FFmpeg passes whatever follows the sound of an MP3 or FLAC file on as if it were sound."""
    last = None
    for packet in source.demux():
        if packet.size:
            if last is not None:
                yield last
            last = packet
    muxer = _container(source).muxer
    if last is None or (muxer == "mp3" and not _MP3_FRAME(bytes(last))):
        return
    if muxer == "flac":
        whole, last = last, av.Packet(_flac_frame(bytes(last)))
        last.stream, last.time_base = whole.stream, whole.time_base
        last.pts, last.dts, last.duration = whole.pts, whole.dts, whole.duration
    elif muxer == "ogg" and last.duration and last.stream and last.stream.name == "vorbis":
        # The muxer marks the end of the sound by the last packet's duration alone.
        last.duration -= int.from_bytes(bytes(last.get_sidedata("skip_samples"))[4:8], "little")
    yield last


def _flac_frame(data: bytes) -> bytes:
    """Up to the frame's own CRC-16, with which the CRC of the whole comes to 0."""
    crc, end = 0, len(data)
    for count, byte in enumerate(data, 1):
        crc = (crc << 8 & 0xFFFF) ^ _CRC_16[crc >> 8 ^ byte]
        if not crc:
            end = count
    return data[:end]


def _check_format(name: str, source: InputContainer, tracks: list[Track]) -> None:
    container = _container(source)
    for codec in map(_codec, tracks):
        if codec not in container.codecs:
            raise InputError(
                f"is encoded as {codec}, which not every browser plays. "
                f"{_CONVERT[media_kind(name) or 'video']}"
            )
    if suffix(name) not in container.suffixes:
        raise InputError(f"is really a {container.suffixes[0]} file. Give it that suffix.")


def _is_cut_short(source: InputContainer, content: bytes, seconds: float) -> bool:
    """FFmpeg takes the end of a file for the end of the clip, whatever its header promised."""
    match _container(source).muxer:
        case "wav":
            at = 12
            while at < len(content):
                size = int.from_bytes(content[at + 4 : at + 8], "little")
                if content.startswith(b"data", at):
                    return len(content) - at - 8 < size < _UNKNOWN_WAV_SIZE
                at += 8 + size + size % 2
        case "ogg":
            last_page = content[content.rfind(b"OggS\0") :]
            table_end = 27 + sum(last_page[26:27])
            return len(last_page) < table_end + sum(last_page[27:table_end])
        case "adts":
            return False  # It states no length.
        case "mp3" if not _STATES_MP3_LENGTH(content):
            return False
    stated = (source.duration or 0) / av.time_base
    return stated - seconds > max(_SLACK_SECONDS, _SLACK_SHARE * stated)


def _damaged(problem: str) -> InputError:
    return InputError(f"is damaged or cut short ({problem}). Replace it with a whole copy.")
