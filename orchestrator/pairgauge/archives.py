"""Our own .npz files. A checksum shows any change, since compiled code trusts their shapes."""

import zlib
from typing import Any, BinaryIO

import numpy as np

from pairgauge.arrays import NamedArrays

_CHECKSUM = "checksum"


def write_arrays(file: BinaryIO, arrays: dict[str, Any]) -> None:
    contents: dict[str, Any] = {**arrays, _CHECKSUM: _checksum(arrays)}
    np.savez(file, **contents)


def read_arrays(file: BinaryIO) -> NamedArrays:
    """Raises errors of many types for a damaged file. One with no checksum is taken on trust."""
    archive = np.load(file, allow_pickle=False)
    # NumPy would believe a damaged header, and never reach the check at the array's end.
    if archive.zip.testzip():
        raise ValueError("An array is damaged.")
    arrays = dict(archive)
    if _CHECKSUM in arrays and arrays.pop(_CHECKSUM).item() != _checksum(arrays):
        raise ValueError("An array has been changed.")
    return arrays


def _checksum(arrays: dict[str, Any]) -> int:
    total = 0
    for name in sorted(arrays):
        array = np.asarray(arrays[name])
        total = zlib.crc32(f"{name} {array.dtype.str} {array.shape}".encode(), total)
        total = zlib.crc32(array.tobytes(), total)
    return total
