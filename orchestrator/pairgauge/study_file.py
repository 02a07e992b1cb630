"""A study in one file: a zip of `study.json`, `features.npz` and snapshots of its fits.

The fits are a cache. Any other code than that which wrote them leaves them unread.
"""

import io
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np

from pairgauge.answer_log import Row
from pairgauge.archives import read_arrays, write_arrays
from pairgauge.errors import InputError, if_damaged
from pairgauge.features.features import Features
from pairgauge.results.writing import replacing
from pairgauge.scale import Histogram, Range
from pairgauge.source_digest import source_digest

VERSION = 1
MAX_BYTES = 4 * 1024**3
_CONTENTS, _FEATURES, _FIT = "study.json", "features.npz", "fit-{}.npz"
DAMAGED = (
    "{} is not a file that `Study.save` wrote, or it is damaged. For a results folder, use "
    "`pairgauge.read_results`."
)


@dataclass(frozen=True)
class StoredStudy:
    """All that a study consists of."""

    item_ids: Sequence[Any]
    settings: Mapping[str, Any]
    """The arguments of `Study` that are plain values."""
    features: Features | None
    rater_correctness: Mapping[Any, float]
    checks: Mapping[Any, tuple[int, int]]
    answers: Sequence[Row]
    asked: Sequence[Row]
    """Every question that the study has chosen."""
    chosen: int
    """How many of the answers came to those."""
    pending: Sequence[Row]
    fits: Sequence[bytes]

    def write(self, path: Path) -> None:
        """Whole or not at all, and for its owner alone, since it names the raters."""
        contents = {
            "version": VERSION,
            "item_ids": self.item_ids,
            "settings": self.settings,
            "rater_correctness": list(self.rater_correctness.items()),
            "checks": list(self.checks.items()),
            "answers": self.answers,
            "asked": self.asked,
            "chosen": self.chosen,
            "pending": self.pending,
            "feature_notes": self.features.notes if self.features else (),
            "fits": {"count": len(self.fits), "source": source_digest()},
        }
        text = json.dumps(contents, default=_plain)
        with replacing(path, private=True) as file, ZipFile(file, "w") as archive:
            archive.writestr(_CONTENTS, text, ZIP_DEFLATED, compresslevel=1)
            if self.features:
                write_arrays(packed := io.BytesIO(), self.features.arrays())
                archive.writestr(_FEATURES, packed.getvalue())
            for number, fit in enumerate(self.fits):
                archive.writestr(_FIT.format(number), fit)

    @classmethod
    def read(cls, path: Path) -> "StoredStudy":
        """Raises InputError for any file that `write` did not make."""
        try:
            with if_damaged(DAMAGED.format(path)), ZipFile(path) as archive:
                if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
                    raise InputError(f"{path} unpacks to over {MAX_BYTES >> 30} GB, the limit.")
                contents = json.loads(archive.read(_CONTENTS), object_hook=_rating_or_dict)
                if contents["version"] > VERSION:
                    raise InputError(
                        f"{path} has format {contents['version']}, from a newer pairgauge; this "
                        f"one reads up to format {VERSION}. Upgrade pairgauge."
                    )
                return cls._of(contents, archive)
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None

    @classmethod
    def _of(cls, contents: dict[str, Any], archive: ZipFile) -> "StoredStudy":
        item_ids, features, fits = _tuples(contents["item_ids"]), None, contents["fits"]
        if _FEATURES in archive.namelist():
            arrays = read_arrays(io.BytesIO(archive.read(_FEATURES)))
            notes = contents["feature_notes"]
            features = replace(Features.from_arrays(arrays), item_ids=item_ids, notes=notes)
        usable = range(fits["count"] if fits["source"] == source_digest() else 0)
        return cls(
            item_ids=item_ids,
            settings=contents["settings"],
            features=features,
            rater_correctness=dict(_tuples(contents["rater_correctness"])),
            checks=dict(_tuples(contents["checks"])),
            answers=_tuples(contents["answers"]),
            asked=_tuples(contents["asked"]),
            chosen=contents["chosen"],
            pending=_tuples(contents["pending"]),
            fits=[archive.read(_FIT.format(number)) for number in usable],
        )


def _plain(value: Any) -> Any:
    if isinstance(value, Range):
        return {"range": [value.low, value.high]}
    if isinstance(value, Histogram):
        return {"histogram": value.weights}
    if isinstance(value, np.number | np.bool_):
        return value.item()
    raise InputError(
        f"{value!r} cannot be saved: ids and workers must be text, numbers or tuples of them. "
        "`study.answers` has the answers, which a study with such ids can be told."
    )


def _rating_or_dict(value: dict[str, Any]) -> Any:
    if value.keys() == {"range"}:
        return Range(*value["range"])
    return Histogram(tuple(value["histogram"])) if value.keys() == {"histogram"} else value


def _tuples(values: list[Any]) -> Any:
    """JSON makes a list of an id that was a tuple."""
    return tuple([_tuples(value) if type(value) is list else value for value in values])
