"""What the names in a header say, whatever the columns hold."""

import re
from collections import defaultdict
from collections.abc import Sequence
from enum import IntEnum
from fnmatch import fnmatchcase

from pairgauge.inputs.cells import column_key, is_number
from pairgauge.inputs.table import Cells

_PEOPLE = (
    *("worker", "rater", "participant", "subject", "annotator", "judge", "respondent", "user"),
    *("subj", "observer", "listener", "coder", "turker", "sub", "ppt", "person"),
)
_ID_WORDS = ("", "id", "privateid", "publicid", "code", "number", "num", "nr", "no", "name")
WORKERS = (
    *(person + ending for ending in _ID_WORDS[:2] for person in _PEOPLE[:8]),
    *("prolificpid", "prolificid", "pid", "completedby", "completedbyid", "puid"),
    *(person + ending for ending in _ID_WORDS for person in _PEOPLE),
    *("runid", "studyresultid"),
)
"""Likeliest first."""
_OTHER_NAMES = {
    "anchor": ("head", "reference", "ref", "query", "target", "center", "centre"),
    "chosen": ("winner", "positive", "near", "close"),
    "other": ("loser", "negative", "far"),
    "odd": ("oddoneout", "oddone", "odditem"),
}
"""For the roles of items that are not interchangeable."""
_ANSWERS = ("rating", "response", "resp", "answer", "keys", "ratings", "responses")
_QUANTITIES = ("similarity", "distance", "score", "judgement", "judgment", "relatedness")
_VAGUE = ("value", "sim", "dist", "human", "difference")
_BOOKKEEPING = re.compile(
    r"(.* )?(rt|time|ms|seconds|duration|elapsed|started|stopped|corr|correct|id|idx|index|count"
    r"|trial|block|session|order|age|progress|finished|sd|std|se|variance|confidence|n|ran|click"
    r"|rep|repeat|repetition|run|round|date|day|timestamp|task|histogram)"
    r"|(ci )?(low|high|lower|upper|min|max|median)( .*)?"
    r"|pair|no|nr|number|(trial|block|pair|row) (number|num|nr|no)|unnamed \d+|sd .*|"
)
_PREFIX = r"(?i)^((input|answer|data|annotations)\.|(spreadsheet|input|output|assignment): ?)+"
_ENDS = (
    ("a", "b", "c"),
    ("1", "2", "3"),
    ("left", "right", "middle"),
    ("first", "second", "third"),
    ("one", "two", "three"),
    ("l", "r", "m"),
    ("0", "1", "2"),
    ("i", "j", "k"),
    ("x", "y", "z"),
)
_WHOLE_ENDS = (("source", "target"), ("from", "to"), ("row", "column"), ("row", "col"))
_NOUNS = ("", "item", "id", "itemid", "stimulus", "stim", "word", "object", "image", "concept")
UNUSUAL = len(_NOUNS) + 1
_LONGEST_NAME = 100


def select(header: Cells, wanted: str | int) -> list[int]:
    """The columns with this name, or at this position, or in `first:last`, `r*` or `x,y,z`."""
    name, key = str(wanted), column_key(str(wanted))
    if name in header:
        return [at for at, cell in enumerate(header) if cell == name]
    if name.isdecimal():
        return [int(name) - 1] if 0 < int(name) <= len(header) else []
    if "," in name and all(parts := [select(header, part.strip()) for part in name.split(",")]):
        return [at for part in parts for at in part]
    if name.count(":") == 1 and all(ends := [select(header, end) for end in name.split(":")]):
        return list(range(ends[0][0], ends[1][0] + 1))
    if "*" in name:
        return [at for at, cell in enumerate(header) if fnmatchcase(cell.lower(), name.lower())]
    inside = f".{name.lower()}."
    return [at for at, cell in enumerate(header) if key and column_key(cell) == key] or [
        at for at, cell in enumerate(header) if inside in f".{cell.lower()}."
    ]


def short_key(name: str) -> str:
    """A column's key without the prefix that a tool gave it."""
    return column_key(re.sub(_PREFIX, "", name))


def by_role(header: Cells, role: str) -> int | None:
    """The column that is named after a role."""
    keys = list(map(short_key, header))
    names = (column_key(role), *_OTHER_NAMES.get(role, ()))
    return next((keys.index(name) for name in names if name in keys), None)


def is_submitted(name: str) -> bool:
    """Whether MTurk, Toloka or Label Studio marks the column as what the rater entered."""
    return name.lower().startswith(("answer.", "output:", "annotations.result."))


def is_given(name: str) -> bool:
    """Whether MTurk or Toloka marks the column as what the rater was shown."""
    return name.lower().startswith(("input.", "input:"))


def is_bookkeeping(name: str) -> bool:
    """Such as `slider.rt`, `trials.thisN` or a column of row numbers with no name."""
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+", name)
    return bool(_BOOKKEEPING.fullmatch(" ".join(words).lower()))


def is_side(name: str) -> bool:
    """Such as `left` or `right_html`: where on the screen an item stood."""
    return bool(re.match(r"(?i)(left|right)(\W|_|$)", name))


def is_mean(name: str) -> bool:
    return bool(re.search(r"(?i)^m$|(?<![a-z])(mean|average|avg)(?![a-z])", name))


class Rank(IntEnum):
    """How surely a column's name says that it holds the rating."""

    SURE = 0
    ANSWER = 1
    """To some question."""
    QUANTITY = 2
    """From a rater or from anywhere else."""
    HINT = 3


def rating_rank(name: str) -> Rank | None:
    key, parts = short_key(name), list(map(column_key, name.split(".")))
    if is_bookkeeping(name):
        return None
    if key == "rating" or (len(parts) > 1 and parts[-1] in ("response", "rating")):
        return Rank.SURE
    if key in _ANSWERS or any(part in _ANSWERS for part in parts[is_submitted(name) :]):
        return Rank.ANSWER
    if key in _QUANTITIES:
        return Rank.QUANTITY
    is_hint = key.endswith(_ANSWERS) or any(part.endswith(_QUANTITIES) for part in (key, *parts))
    return Rank.HINT if is_hint or key in _VAGUE or is_mean(name) else None


def numbered_raters(header: Cells, among: Sequence[int]) -> list[int]:
    """The largest family such as `r1`, `r2` and `r3`, or `rater_a` and `rater_b`."""
    families = defaultdict(list)
    for at in among:
        stem, numbers = re.subn(r"\d+|(?<=[_ ])[A-Za-z]$", "", header[at])
        key = column_key(stem)
        is_initial = len(key) <= 1 and key != "q"
        if numbers and (is_initial or key.startswith((*_PEOPLE, "ann", *_ANSWERS, *_QUANTITIES))):
            families[key].append(at)
    return max(families.values(), key=len, default=[])


def twins(header: Cells) -> list[tuple[int, list[int]]]:
    """Columns named alike, such as `word1`, `word2` and any `word3`, each set after its rank."""
    keys = [short_key(cell) if len(cell) < _LONGEST_NAME else "" for cell in header]
    position = {key: at for at, key in reversed(list(enumerate(keys))) if not is_number(key)}
    found = [
        (len(_NOUNS), [position[a], position[b]])
        for a, b in _WHOLE_ENDS
        if a in position and b in position
    ]
    for ends in _ENDS:
        for key in position:
            for mark in re.finditer(ends[0], key):
                before, after = key[: mark.start()], key[mark.end() :]
                names = [before + end + after for end in ends]
                if names[1] in position:
                    is_usual = before + after in _NOUNS and (before + after or ends[0] != "x")
                    rank = _NOUNS.index(before + after) if is_usual else UNUSUAL
                    found.append((rank, [position[name] for name in names if name in position]))
    return sorted(found)


def numbered_sets(header: Cells) -> list[tuple[int, int, int]]:
    """In an MTurk batch, `a3`, `b3` and `rating3`, or `pair3_word1`, `pair3_word2` and `q3`."""
    families: dict[str, dict[int, int]] = defaultdict(dict)
    for at, name in enumerate(header):
        number = re.search(r"\d{1,6}", name)
        if number and is_submitted(name) and not is_bookkeeping(name):
            families[name.replace(number[0], "", 1)][int(number[0])] = at
    family = max(families.values(), key=len, default={})
    if len(family) < 2 or sum(len(other) == len(family) for other in families.values()) > 1:
        return []
    found = []
    for place in (0, -1):
        ends: dict[int, list[int]] = defaultdict(list)
        for at, name in enumerate(header):
            if is_given(name) and (numbers := re.findall(r"\d{1,6}", name)):
                ends[int(numbers[place])].append(at)
        ends = {number: _two_items(header, ends[number]) for number in family}
        if all(len(ends[number]) == 2 for number in family):
            found.append([(ends[n][0], ends[n][1], at) for n, at in sorted(family.items())])
    # With just two pairs, `word1_2` can be read either way.
    return found[0] if found and found[0] == found[-1] else []


def _two_items(header: Cells, columns: list[int]) -> list[int]:
    """Of a pair's inputs, the twins, if there are others such as a score."""
    if len(columns) <= 2:
        return columns
    alike = twins(tuple(header[at] for at in columns))
    return [columns[at] for at in alike[0][1]] if len(alike) == 1 else []
