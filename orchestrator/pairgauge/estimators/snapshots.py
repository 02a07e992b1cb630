"""A fit as bytes, which only a study with the same items and answers can take back."""

import hashlib
import io
from typing import Any

from pairgauge.answers import Answers
from pairgauge.archives import read_arrays, write_arrays
from pairgauge.arrays import NamedArrays
from pairgauge.errors import InputError, if_damaged
from pairgauge.settings import Settings

UNUSABLE = (
    "This is not a snapshot from this version of pairgauge. Leave out `restore`: "
    "`estimate` fits the answers afresh."
)
_REMEDIES = {
    "estimator": "Create the study with the same estimator.",
    "population": "Create the study with the same population.",
    "features": "Create the study with the same features.",
    "items": "Create the study with the same ids, in the same order.",
    "answers": "Use the same scale, and first tell the same answers in the same order.",
}


def fingerprints(estimator: str, settings: Settings, answers: Answers) -> dict[str, str]:
    """A digest of each thing that a fit's arrays depend on."""
    shapes = [answers.pair, answers.rater, answers.value, answers.half_width, answers.choices]
    shapes += answers.histograms.values()
    parts = {
        "estimator": estimator.encode(),
        "population": settings.population.encode(),
        "features": settings.features.values.tobytes() if settings.features else b"",
        "items": ascii(list(settings.item_ids)).encode(),
        "answers": b"".join(array.tobytes() for array in shapes),
    }
    return {name: hashlib.sha256(part).hexdigest() for name, part in parts.items()}


def pack(arrays: NamedArrays, made_from: dict[str, str]) -> bytes:
    contents: dict[str, Any] = {f"digest_of_{name}": value for name, value in made_from.items()}
    contents |= arrays
    buffer = io.BytesIO()
    write_arrays(buffer, contents)
    return buffer.getvalue()


def unpack(snapshot: bytes, expected: dict[str, str]) -> NamedArrays:
    """The arrays, if they were made from what `expected` describes."""
    with if_damaged(UNUSABLE):
        arrays = read_arrays(io.BytesIO(snapshot))
        digests = {name: str(arrays.pop(f"digest_of_{name}")) for name in expected}
    for name, digest in digests.items():
        if digest != expected[name]:
            raise InputError(f"The snapshot's study differs in its {name}. {_REMEDIES[name]}")
    return arrays
