"""All that a campaign's matrix is a function of, in memory and in a shared folder."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from pairgauge.answer_log import Row
from pairgauge.archives import read_arrays
from pairgauge.errors import InputError
from pairgauge.estimators import estimator_type
from pairgauge.features.features import Features
from pairgauge.items import Item
from pairgauge.results.contents import Results
from pairgauge.results.standalone import results_of
from pairgauge.results.tables import marked, tables
from pairgauge.results.writing import from_frame, replacing, write_csv
from pairgauge.study import Study
from pairgauge.text import unguard

FORMAT = 1
STUDY_FILE = "study.json"
ANSWERS_FILE, CHECKS_FILE, SURVEY_FILE = "answers.csv", "checks.csv", "survey.csv"
FEATURES_FILE = "features.npz"
CHECK_COLUMNS = ["worker", "round", "kind", "passed"]
_TABLES = ("answers", "raters", "distances", "matrix", "asked-pairs", "clusters")
_Reader = Callable[[str], Any]
_TYPES: dict[str, _Reader] = {
    **dict.fromkeys(["rating", "low", "high"], float),
    **dict.fromkeys(["excluded", "passed"], {"true": True, "false": False}.__getitem__),
    "round": int,
}
_DAMAGE = (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError, BadZipFile)


@dataclass(frozen=True)
class Dataset:
    """A campaign's answers under pseudonyms, with its settings."""

    name: str
    items: Sequence[Item]
    """Only their ids and their text."""
    settings: Mapping[str, Any]
    """The arguments of `Study` that are plain values."""
    features: Features | None
    answers: pd.DataFrame
    """As answers.csv, in order of arrival, with the `round` whose fit first had each."""
    checks: pd.DataFrame
    """`CHECK_COLUMNS` and the answer's. A check counts from its `round`, or never if that is -1."""
    survey: pd.DataFrame
    """`worker`, and a column of text for each question."""
    simulated: Sequence[str] = ()
    """The workers who are not people."""
    version: str = version("pairgauge")

    @property
    def repeats(self) -> list[Row]:
        """The answers to questions that screening showed a second time."""
        again = self.checks[self.checks["kind"] == "repeat"]
        return list(again.drop(columns=CHECK_COLUMNS[1:]).itertuples(index=False, name=None))

    def with_settings(self, changes: Mapping[str, Any]) -> "Dataset":
        """Another estimator starts from its own defaults."""
        kept = self.settings
        if changes.get("estimator", kept["estimator"]) != kept["estimator"]:
            own = estimator_type(kept["estimator"]).accepted_options().model_fields
            kept = {name: value for name, value in kept.items() if name not in own}
        return replace(self, settings={**kept, **changes})

    def replay(self) -> Study:
        """The study as the campaign had it. A fit goes on from an earlier one, so they recur."""
        texts = [item.text for item in self.items]
        study = Study(
            [i.id for i in self.items], features=self.features, texts=texts, **self.settings
        )
        for _, batch in self.answers.groupby("round"):
            study.tell(batch)
            if study.is_checkpoint_due:
                study.screen(self._screening(batch["round"].max()))
                study.estimate()
        study.screen(self._screening(self.answers["round"].max()))
        return study

    def results(self) -> Results:
        """From a replay."""
        estimate, notes = self.replay().estimate(), []
        if self.version != version("pairgauge"):
            notes.append(
                f"The folder is from pairgauge {self.version}, and this is {version('pairgauge')}, "
                "so the distances may differ a little."
            )
        rows = estimate.told.rows()
        return results_of(self.name, estimate, self.items, rows, True, notes, self.simulated)

    def write(self, folder: Path) -> None:
        """With the matrix that these very data give, so that the two cannot disagree."""
        answers = marked(self.answers, self.simulated)  # The estimate lacks excluded raters.
        for name, pieces in tables(replace(self.results(), answers=answers)):
            if name in _TABLES:
                write_csv(folder / f"{name}.csv", pieces())
        for name, table in ((CHECKS_FILE, self.checks), (SURVEY_FILE, self.survey)):
            if len(table) and len(table.columns) > 1:
                write_csv(folder / name, [from_frame(table)])
        if self.features:
            arrays: dict[str, Any] = self.features.arrays()
            with replacing(folder / FEATURES_FILE) as file:
                np.savez(file, **arrays)
        facts = {
            "pairgauge": self.version,
            "format": FORMAT,
            "name": self.name,
            "settings": self.settings,
            "has": {"checks": bool(len(self.checks)), "features": bool(self.features)},
            "simulated": self.simulated,
            "items": {item.id: item.text for item in self.items},
        }
        with replacing(folder / STUDY_FILE) as file:
            file.write(json.dumps(facts, indent=1, ensure_ascii=False).encode() + b"\n")

    @classmethod
    def read(cls, folder: Path) -> "Dataset":
        """Raises InputError for a folder that is not as `write` left it."""
        path = folder / STUDY_FILE
        try:
            facts = json.loads(path.read_bytes())
            if facts["format"] > FORMAT:
                raise InputError(f"{folder} is from a newer pairgauge. Upgrade pairgauge.")
            items = [Item(item_id, text=text) for item_id, text in facts["items"].items()]
            Study([item.id for item in items], **facts["settings"])
            about = {"simulated": list(facts["simulated"]), "version": facts["pairgauge"]}
            name = str(facts["name"])
            answers = _read_table(path := folder / ANSWERS_FILE, _TYPES, ["worker", "round"])
            checks, survey = pd.DataFrame(columns=CHECK_COLUMNS), pd.DataFrame(columns=["worker"])
            if facts["has"]["checks"]:
                checks = _read_table(path := folder / CHECKS_FILE, _TYPES, CHECK_COLUMNS)
            if (path := folder / SURVEY_FILE).exists():
                survey = _read_table(path, {}, ["worker"])
            features = None
            if facts["has"]["features"]:
                with (path := folder / FEATURES_FILE).open("rb") as file:
                    features = Features.from_arrays(read_arrays(file))
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        except _DAMAGE:
            raise InputError(
                f"{path} is missing, or is not as `pairgauge export --share` wrote it. Get the "
                "whole folder again."
            ) from None
        return cls(name, items, facts["settings"], features, answers, checks, survey, **about)

    def _screening(self, last_round: int) -> dict[Any, tuple[int, int]]:
        counted = self.checks[self.checks["round"].between(0, last_round)]
        totals = counted.groupby("worker")["passed"].agg(["sum", "size"])
        return {worker: (int(passed), int(asked)) for worker, passed, asked in totals.itertuples()}


def shared_folder(path: Path) -> Path | None:
    """The shared folder that this is, or whose answers this is."""
    folder = path.parent if path.name == ANSWERS_FILE else path
    return (
        folder if all((folder / name).is_file() for name in (STUDY_FILE, "codebook.md")) else None
    )


def _read_table(path: Path, types: Mapping[str, _Reader], needed: Sequence[str]) -> pd.DataFrame:
    """Every digit counts, and an id such as `NA` or `007` is text."""
    table = pd.read_csv(path, dtype=str, keep_default_na=False, na_values=[""])
    if missing := [name for name in needed if name not in table]:
        raise InputError(f"the column {missing[0]!r} is missing.")
    for name, column in table.items():
        read = types.get(str(name), unguard)
        table[name] = column.map({cell: read(cell) for cell in column.dropna().unique()})
    return table
