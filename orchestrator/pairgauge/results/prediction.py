"""Distances for items that nobody rated, from their features."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd

from pairgauge.archives import read_arrays, write_arrays
from pairgauge.arrays import Floats
from pairgauge.errors import InputError, if_damaged
from pairgauge.estimators.latent.predictor import Predictor
from pairgauge.features.building import as_features, as_vectors
from pairgauge.features.encoding import Encoding
from pairgauge.features.features import Features
from pairgauge.features.origin import Origin
from pairgauge.fit import Predicting
from pairgauge.results.folder import PREDICTOR_FILE

VERSION = 1
MAX_NEIGHBOURS = 50_000_000
_MODEL = "model_"
_NEEDS = "Predicting needs answers, the latent estimator, and features that are not a matrix."


@dataclass(frozen=True, eq=False)
class Prediction:
    """A fit's predictor, with the study's features, which say how to make those of new items."""

    features: Features
    encoding: Encoding
    predictor: Predicting

    @classmethod
    def of(cls, features: Features | None, predictor: Predicting | None) -> "Prediction":
        """Raises InputError if the fit cannot predict."""
        if features is None or features.encoding is None or predictor is None:
            raise InputError(_NEEDS)
        return cls(features, features.encoding, predictor)

    @classmethod
    def read(cls, folder: Path) -> "Prediction":
        """From a results folder."""
        path = folder / PREDICTOR_FILE
        if not path.is_file():
            raise InputError(
                f"{folder} has no {path.name}. {_NEEDS} Set `features` in the campaign file, "
                "or give `pairgauge estimate` --features."
            )
        with if_damaged(f"{path} is damaged. Export or estimate again."), path.open("rb") as file:
            arrays = read_arrays(file)
            version = int(arrays["version"])
            if version == VERSION:
                own = {k.removeprefix(_MODEL): v for k, v in arrays.items() if k.startswith(_MODEL)}
                return cls.of(Features.from_arrays(arrays), Predictor.from_arrays(own))
        raise InputError(
            f"{path} has format {version}, and this pairgauge reads format {VERSION}. Use the "
            "version that wrote it, or export or estimate again."
        )

    def write(self, file: BinaryIO) -> None:
        """For `read`. The study's own vectors are left out: the predictor has what it needs."""
        described = replace(self.features, values=self.features.values[:, :0])
        arrays: dict[str, Any] = {"version": np.array(VERSION), **described.arrays()}
        arrays |= {_MODEL + name: array for name, array in self.predictor.arrays().items()}
        write_arrays(file, arrays)

    def pairs(self, features_a: Any, features_b: Any) -> tuple[Floats, Floats]:
        """Each row's distance and its sd."""
        a, b = (
            as_vectors(given, self.encoding, Origin(name))
            for name, given in (("features_a", features_a), ("features_b", features_b))
        )
        if len(a) != len(b):
            raise InputError(
                f"features_a has {len(a):,} rows and features_b has {len(b):,}. Give each a row "
                "for every pair."
            )
        if not len(a):
            return np.empty(0), np.empty(0)
        return self.predictor.predict(a, b)

    def neighbours(self, given: Any, k: int) -> pd.DataFrame:
        """Each new item's nearest, among the study's items and the other new ones."""
        new = as_features(given, encoding=self.encoding)
        if not new.known.all():
            lacking = new.item_ids[int(new.known.argmin())]
            raise InputError(
                f"{new.source}: the item {lacking!r} has no features, so "
                "nothing can be predicted for it. Give it some, or leave it out."
            )
        old = self.features.item_ids
        if shared := set(map(str, old)).intersection(map(str, new.item_ids)):
            raise InputError(
                f"{min(shared)!r} is one of the study's items. Give new items other ids."
            )
        k = checked_k(k, len(new.item_ids), len(old))
        found, distance, sd = self.predictor.nearest(new.values, k)
        every = pd.Index([*old, *new.item_ids], tupleize_cols=False)
        return pd.DataFrame(
            {
                "item": every[len(old) :].repeat(k),
                "rank": np.tile(np.arange(1, k + 1), len(found)),
                "neighbour": every[found.ravel()],
                "distance": distance.ravel(),
                "sd": sd.ravel(),
                "in_study": found.ravel() < len(old),
            }
        )


def checked_k(k: int, n_new: int, n_old: int) -> int:
    """`k`, or all the other items if there are fewer."""
    if not isinstance(k, int | np.integer) or k < 1:
        raise InputError(f"k is {k!r}; ask for a whole number of neighbours, 1 or more.")
    k = min(k, n_old + n_new - 1)
    if k * n_new > MAX_NEIGHBOURS:
        raise InputError(f"For {n_new:,} items, k can be at most {MAX_NEIGHBOURS // n_new:,}.")
    return k
