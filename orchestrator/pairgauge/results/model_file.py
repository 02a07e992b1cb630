"""model.npz, which stands for a large study's tables. docs/reference/model-file.md describes it."""

import json
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from pairgauge.archives import read_arrays, write_arrays
from pairgauge.arrays import Bools
from pairgauge.errors import InputError, if_damaged
from pairgauge.fit import Model

MODEL_FILE = "model.npz"
VERSION = 1
MODELS = {
    "latent": ("latent.compact", "LatentModel"),
    "uniform": ("uniform", "UniformModel"),
    "entities": ("entities.compact", "EntityModel"),
}
"""By `Model.name`, its module among the estimators and its class."""


class StoredModel(NamedTuple):
    """A model, and what else `read_results` needs."""

    item_ids: Sequence[str]
    rated: Bools
    model: Model

    def write(self, file: BinaryIO) -> None:
        about = {"format": VERSION, "model": self.model.name, "ids": list(self.item_ids)}
        arrays: dict[str, Any] = {"rated": self.rated, **self.model.arrays()}
        write_arrays(file, {"about": np.frombuffer(json.dumps(about).encode(), np.uint8), **arrays})

    @classmethod
    def read(cls, path: Path) -> "StoredModel":
        """Raises InputError if the file is damaged, or is from a newer release."""
        with if_damaged(f"{path} is damaged. Export or estimate again."), path.open("rb") as file:
            arrays = read_arrays(file)
            about, rated = json.loads(arrays.pop("about").tobytes()), arrays.pop("rated")
            is_known = about["format"] <= VERSION and about["model"] in MODELS
            if is_known:
                module, name = MODELS[about["model"]]
                model_type = getattr(import_module(f"pairgauge.estimators.{module}"), name)
                model = model_type.from_arrays(arrays)
                if not len(about["ids"]) == len(rated) == model.n_items:
                    raise ValueError
        if not is_known:
            raise InputError(f"{path} is from a newer pairgauge. Upgrade pairgauge.")
        return cls(about["ids"], rated, model)
