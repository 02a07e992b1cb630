"""Seeded damage to a file: to its bytes, its words, its JSON values, its arrays or its members."""

import io
import json
import re
import zipfile
from contextlib import suppress

import numpy as np

WORDS = [
    *("", " ", "0", "-1", "-0", "1.5", "1,5", "1e308", "1e999", "1e-999", "nan", "inf", "-inf"),
    *("2147483648", "99999999999999999999", "9" * 5000, "٣", "²", "1_0", "0x1f", "1/0", "1:30"),
    *("true", "null", "~", "NA", "2024-02-30", "0001-01-01T00:00:00+23:59", "é", "😀", "\ufeff"),
    *("\0", "%00", "&#0;", "%ff", "%ed%a0%80", "\\ud800", "\\u0000", "\r", "\n", "\t", "\u2028"),
    *('"', "'", ",", ";", ":", "=", "&", "*a", "<", "]]>", "[]", "{}", "[" * 3000, "- ", "#"),
]
VALUES = [None, True, 0, -1, 1.5, 1e308, 2**70, "", "x", "\0", [], [[]], [None], {}, {"a": 1}]
_WORD = re.compile(rb"[A-Za-z]+|[0-9.]+")


def damaged(content, draw):
    for _ in range(draw.choice([1, 1, 1, 2, 3, 6])):
        content = _once(content, draw)
    return content


def _once(content, draw):
    if draw.random() < 0.8:
        with suppress(Exception):  # Earlier damage may have left no structure.
            if content.startswith(b"PK"):
                return _member(content, draw)
            if content.startswith(b"\x93NUMPY") and draw.random() < 0.7:
                return _array(content, draw)
            if content.startswith((b"{", b"[")) and draw.random() < 0.7:
                return json.dumps(_value(json.loads(content), draw)).encode()
    words = list(_WORD.finditer(content))
    if words and b"\0" not in content[:200] and draw.random() < 0.6:
        start, end = draw.choice(words).span()
        new = draw.choice([draw.choice(WORDS).encode()] * 2 + [draw.choice(words)[0]])
        return content[:start] + new + content[end:]
    # Headers are at the start.
    start = draw.randrange(min(len(content), draw.choice([64, 512, 10**9])) + 1)
    end = start + draw.choice([1, 1, 2, 4, 8, 100])
    size, piece = end - start, content[start:end]
    fills = [b"", piece * 2, draw.randbytes(size), b"\xff" * size, bytes(size), b"\x7f" * size]
    rest = b"" if draw.random() < 0.1 else content[end:]
    return content[:start] + draw.choice([*fills, draw.choice(WORDS).encode()]) + rest


def _value(value, draw):
    if not (value and isinstance(value, dict | list)) or draw.random() < 0.1:
        return draw.choice([*VALUES, draw.choice(WORDS)])
    key = draw.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if draw.random() < 0.15:
        del value[key]
    else:
        value[key] = _value(value[key], draw)
    return value


def _array(content, draw):
    array = np.load(io.BytesIO(content))
    if draw.random() < 0.5:
        array.flat[draw.randrange(array.size)] = draw.choice([np.nan, np.inf, -1, 0, 10**9, 1e300])
    else:
        kind = draw.choice([str, bool, complex, np.int8, np.float16])
        array = draw.choice([array[1:], array[:0], array[None], array.T, array.astype(kind)])
    np.save(result := io.BytesIO(), array)
    return result.getvalue()


def _member(content, draw):
    result = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(result, "w") as new:
        chosen = draw.choice(old.namelist())
        for name in old.namelist():
            if name != chosen:
                new.writestr(name, old.read(name))
            elif draw.random() < 0.95 or name == "checksum.npy":
                new.writestr(name, _once(old.read(name), draw))
    return result.getvalue()
