"""A folder that is safe to publish. What goes in is listed, so that a new secret stays out."""

import shutil
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
from pandas.api.types import is_string_dtype
from ruamel.yaml import YAML

from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.config.model import Config
from pairgauge.campaign.config.survey import SurveyQuestion
from pairgauge.campaign.records import features
from pairgauge.campaign.views import participation
from pairgauge.campaign.views.amendments import amendments
from pairgauge.campaign.views.dataset import dataset
from pairgauge.errors import InputError
from pairgauge.features.encoding import Encoding
from pairgauge.features.features import Features
from pairgauge.items import Item
from pairgauge.results.amendments import Amendment
from pairgauge.results.writing import from_frame, write_csv
from pairgauge.sharing.codebook import FILES, codebook
from pairgauge.sharing.dataset import STUDY_FILE, Dataset, shared_folder
from pairgauge.sharing.links import Unlinker

_ALL: Any = True
_SETTINGS: dict[str, Any] = {
    **dict.fromkeys(["name", "pay", "budget", "target", "population", "mode"], _ALL),
    **dict.fromkeys(["tasks_per_round", "raters_per_pair", "estimator", "selection", "seed"], _ALL),
    "question": {
        *("prompt", "kind", "scale", "title", "instructions", "widget", "allow_range"),
        *("sound_check", "practice", "survey", "comment", "language"),
    },
    "platform": {"kind", "currency", "fee_percent"},
    "raters": {"max_tasks", "screening", "select", "voting"},
    "crowd": {"raters", "noise", "bias", "wrong", "spam"},
}
# They name the researchers, and say how to reach them.
_WITH_FREE_TEXT = {"consent", "debrief", "words"}
_ITEM_COLUMNS = ("id", "label", "text", "color")


def share(campaign: Campaign, folder: Path, free_text: bool = False) -> None:
    """Write the folder, in place of an earlier one. `free_text` adds what raters typed."""
    _check_destination(folder)
    if folder.resolve().is_relative_to(campaign.folder.resolve()):
        raise InputError("Give --to a folder outside the results folder, which `erase` must clear.")
    unlink, made = Unlinker(item.id for item in campaign.items), features.read(campaign)
    with campaign.ledger.read() as connection:
        data = _unlinked(dataset(connection, campaign, made, free_text), unlink)
        # The time of a submission would find its author in the platform's records.
        trials = participation.trial_table(connection, campaign).drop(columns="answered_at")
        tables = {"trials.csv": _renamed(trials, unlink), "items.csv": _items(campaign, unlink)}
        changed = [Amendment._make(map(unlink, each)) for each in amendments(connection, campaign)]
        if free_text:
            tables["comments.csv"] = participation.comment_table(connection, campaign).map(unlink)
    if data.answers.empty:
        raise InputError("The campaign has no answers yet, so there is nothing to share.")
    question = campaign.config.question
    wordings = {asked.name: unlink(_wording(asked)) for asked in question.survey}
    with TemporaryDirectory() as scratch:
        draft = Path(scratch)
        data.write(draft)
        for name, table in tables.items():
            if len(table):
                write_csv(draft / name, [from_frame(table)])
        YAML().dump(unlink(_settings(campaign.config, free_text)), draft / "campaign.yaml")
        (book := draft / "codebook.md").touch()
        book.write_text(
            codebook(draft, data, unlink(question.prompt), wordings, free_text, changed), "utf-8"
        )
        _replace(folder, draft)


def _check_destination(folder: Path) -> None:
    """A file that somebody else put there would be published with the rest."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Give --to a new folder.")
    ours = FILES if shared_folder(folder) else {}
    if others := sorted(path.name for path in folder.glob("[!.]*") if path.name not in ours):
        raise InputError(
            f"{folder} holds {others[0]}, which may not be safe to publish. Give --to a new folder."
        )


def _replace(folder: Path, draft: Path) -> None:
    """The files that mark a shared folder come first, so that a second attempt is not refused."""
    folder.mkdir(parents=True, exist_ok=True)
    for name in sorted(FILES, key=lambda name: name not in (STUDY_FILE, "codebook.md")):
        if (draft / name).exists():
            shutil.copyfile(draft / name, folder / name)
        else:
            (folder / name).unlink(missing_ok=True)


def _settings(config: Config, free_text: bool) -> dict[str, Any]:
    listed = _SETTINGS | dict.fromkeys(config.model_extra or {}, _ALL)
    if free_text:
        listed["question"] = listed["question"] | _WITH_FREE_TEXT
    shown = config.model_dump(mode="json", include=listed, exclude_none=True)
    return {"name": config.name, "items": "items.csv", **shown}


def _unlinked(data: Dataset, unlink: Unlinker) -> Dataset:
    items = [Item(unlink(item.id), text=unlink(item.text)) for item in data.items]
    return replace(
        data,
        items=items,
        features=data.features and _anonymous(data.features, unlink),
        answers=_renamed(data.answers, unlink),
        checks=_renamed(data.checks, unlink),
        survey=data.survey.map(unlink),
    )


def _anonymous(given: Features, unlink: Unlinker) -> Features:
    """A file's path may hold the name of its owner."""
    return replace(
        given,
        item_ids=unlink(list(given.item_ids)),
        encoding=given.encoding and Encoding.from_json(unlink(given.encoding.to_json())),
        source=given.source if given.content else "the researcher's file",
    )


def _renamed(table: pd.DataFrame, unlink: Unlinker) -> pd.DataFrame:
    texts = [name for name in table.columns if unlink.renamed and is_string_dtype(table[name])]
    return table.assign(**{n: table[n].map(unlink.renamed).fillna(table[n]) for n in texts})


def _items(campaign: Campaign, unlink: Unlinker) -> pd.DataFrame:
    """What raters were shown as text. A record has its fields in place of a label and a text."""
    rows = [
        {**dict(item.fields), "id": item.id}
        if item.fields
        else {name: getattr(item, name) for name in _ITEM_COLUMNS}
        for item in campaign.items
    ]
    table = pd.DataFrame(unlink(rows)).fillna("")
    return table[["id", *(name for name in table.columns if name != "id" and table[name].any())]]


def _wording(asked: SurveyQuestion) -> str:
    return f"{asked.ask} ({' / '.join(asked.choices) or asked.type})"
