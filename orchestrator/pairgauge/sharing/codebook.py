"""The codebook of a shared folder: what each of its files and columns means."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import pandas as pd

from pairgauge.results.amendments import Amendment, amendments_in_words
from pairgauge.results.summary import distance_in_words
from pairgauge.sharing.dataset import SURVEY_FILE, Dataset

COMMAND = "pairgauge estimate . --out ../reproduced"
FILES = {
    "answers.csv": "Every answer, in order of arrival",
    "trials.csv": "Every screen that a rater submitted, with practice, checks and skips",
    "checks.csv": "The answers to screening questions",
    "raters.csv": "Each rater, as the fit judged them",
    "survey.csv": "Each rater's first answer to each question of the survey",
    "comments.csv": "What raters wrote in the comment box",
    "items.csv": "The items. Their pictures, sound and video are not included",
    "distances.csv": "Every pair's estimated distance",
    "matrix.csv": "The same distances as a square, with ids as header and first column",
    "asked-pairs.csv": "The estimated distance of each pair that has an answer",
    "clusters.csv": "Which items are the same entity",
    "campaign.yaml": "The campaign's settings, without its addresses, people and paths",
    "features.npz": "The items' features as the fit used them, in NumPy's format",
    "study.json": "The version, the seed and the other settings of the fit, and the items in order",
    "codebook.md": "This file",
}
_WITHOUT_COLUMNS = ("matrix.csv", "items.csv")
_SIDES = ("first", "second", "third")
_COLUMNS = {
    "worker": "The rater's pseudonym",
    **dict.fromkeys(["a", "b", "id", "anchor"], "An item's id"),
    "chosen": "The item that was chosen as nearer to the anchor",
    "other": "The item that was not",
    "odd": "The item that was called the odd one out",
    "rating": "The answer on the question's scale. For a range or a histogram, its centre",
    "low": "The lower end of a range",
    "high": "The upper end of a range",
    "histogram": "Weights on equal slices of the scale, for an answer that was given as such",
    "seconds": "Time on screen",
    "task": "The number of the task. Empty for ratings that the campaign started from",
    "excluded": "Whether the researcher left this rater out of the estimate",
    "is_simulated": "Whether a simulated rater gave it",
    "round": "The batch in which the fit received it, from 0. A check with -1 never counted",
    "position": "The order within the task, from 1",
    "role": "ordinary, practice, or the kind of check. Empty for a skip",
    "kind": "gold (a known answer), identical (an item beside itself) or repeat (shown twice)",
    **{side: f"The {side} item, from the left" for side in _SIDES},
    **{f"{side}_plays": f"How often the {side} item's clip was started" for side in _SIDES},
    "skipped": "Whether the rater passed over it",
    "counted": "Whether it is also in answers.csv",
    "passed": "Whether a check was passed",
    "answers": "The number of answers",
    "weight": "How much each of this rater's answers counts",
    "offset": "With `slope`, the line that maps the common distances to this rater's answers",
    "slope": "See `offset`",
    "noise": "The spread of their answers around that line",
    "agreement": "The correlation of their answers with the other raters' distances",
    "group": "Their group, if the answers show groups with views of their own",
    "flag": "Set if their answers look careless",
    "reason": "Why they were flagged, or what else stands out about them",
    "origin": "Whether they are simulated",
    "distance": "From 0 to 1, 1 being most different",
    "sd": "The standard deviation of the distance",
    "cluster": "The entity's number",
    "comment": "As typed, without links",
    "sound_check_tries": "How many tries the sound check took",
}
_FOR_CHOICES = {
    "task": "The number of the task. Empty for choices that the campaign started from",
    "answers": "The number of answers: for a pair, those that could have called it the most alike",
    "slope": "How closely their choices follow the crowd's chances: 1 is typical, and 0 guessing",
    "noise": "The root-mean-square miss of those chances on their choices",
    "agreement": "The correlation of their choices with the chances that the other answers give",
    "kind": "gold (a known answer), identical (one item shown twice) or repeat (asked twice)",
    "first": "The first item as shown, which in a triplet is the anchor",
    **{side: f"The {side} item as shown" for side in _SIDES[1:]},
}
_INTERVAL = {"low": "From here to `high` is the 90% interval", "high": "See `low`"}
_IN_FILE = dict.fromkeys(["distances.csv", "asked-pairs.csv"], _INTERVAL)
_OWN = "A parameter of the estimator's model of this rater"


def codebook(
    folder: Path,
    data: Dataset,
    prompt: str,
    survey: Mapping[str, str],
    text: bool,
    amendments: Sequence[Amendment],
) -> str:
    """Describes the files that `folder` has. `survey` has the wording of each question."""
    settings, answers = data.settings, data.answers
    meaning = distance_in_words(settings.get("kind", "rating"))
    if meaning is None:
        low, high = settings["scale"]
        meaning = f"Ratings run from {low:g} to {high:g}, and a high one means {settings['high']}."
    changes = list(map(_inline, amendments_in_words(amendments)))
    columns = _COLUMNS if "rating" in answers else _COLUMNS | _FOR_CHOICES
    workers = answers["worker"].nunique()
    lines = [
        f"# {data.name}",
        "",
        f"{len(answers):,} answers by {workers:,} raters about {len(data.items):,} items.",
        *[f"**{len(data.simulated):,} of the raters are simulated.**"] * bool(data.simulated),
        f"The question was: {_inline(prompt)}",
        meaning,
        *["That question and campaign.yaml are as they were in the end.", *changes] * bool(changes),
        "",
        "## Reproducing the matrix",
        "",
        f"Made by pairgauge {data.version}, with the estimator `{settings['estimator']}` and the "
        f"seed {settings['seed']}. With that version, run this in this folder:",
        "",
        f"```sh\n{COMMAND}\n```",
        "",
        "It repeats the campaign's fits, round by round, and writes the distances again. Another "
        "processor or other versions of the numerical libraries may give slightly different "
        "random draws.",
        "",
        "## What is left out",
        "",
        "Platform ids, names, codes, link parameters, consent records, payments, dates and times "
        "of day, links, mail addresses, and the answers of those who withdrew.",
        "**Raters' free text is included.**"
        if text
        else "Raters' free text, the consent text and the debrief are left out too.",
        "",
        "## Files",
        "",
        "Tables are UTF-8. Text that looks like a spreadsheet's formula has an apostrophe first.",
        *(line for name in FILES for line in _describe(folder / name, survey, columns)),
    ]
    return "\n".join(lines) + "\n"


def _describe(path: Path, survey: Mapping[str, str], columns: dict[str, str]) -> Iterator[str]:
    if not path.exists():
        return
    yield from ("", f"### {path.name}", "", f"{FILES[path.name]}.")
    if path.suffix != ".csv" or path.name in _WITHOUT_COLUMNS:
        return
    meanings = columns | _IN_FILE.get(path.name, {})
    unknown = _OWN
    if path.name == SURVEY_FILE:
        meanings = {name: _COLUMNS[name] for name in ("worker", "sound_check_tries")} | dict(survey)
        unknown = "A question that was later taken out of the survey"
    yield from ("", "| Column | Meaning |", "|---|---|")
    for name in pd.read_csv(path, nrows=0).columns:
        yield f"| `{name}` | {_inline(meanings.get(name, unknown))} |"


def _inline(text: str) -> str:
    """On one line, and not to be read as a table's border or as HTML."""
    return " ".join(text.split()).replace("|", "\\|").replace("<", "\\<")
