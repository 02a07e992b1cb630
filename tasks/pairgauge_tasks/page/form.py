"""The fields that the rating page submits.

A field is named `<part>_<slot>_<items>`, as in `rating_0_7_3`. The slot tells repeats of a question
apart, and the items' positions follow in the order in which the rater saw them.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import parse_qsl

from pairgauge.campaign.platform import Keys, Reply, Skip
from pairgauge.questions.base import QuestionKind
from pairgauge.scale import format_number, parse_number

MAX_FIELDS = 5000
MAX_SECONDS = 7 * 86_400
_NAME = re.compile(r"(rating|upto|histogram|skip|failed|seconds)_(\d{1,6}(?:_\d{1,6})+)", re.ASCII)


@dataclass(frozen=True)
class Entry:
    """The fields about one question on the page, by part."""

    shown: tuple[int, ...]
    parts: Mapping[str, str]

    @property
    def answered(self) -> bool:
        return not self.skipped and ("rating" in self.parts or "histogram" in self.parts)

    @property
    def skipped(self) -> bool:
        """A skip wins over any rating that came with it."""
        return "skip" in self.parts

    def skip(self) -> Skip:
        named = self.parts.get("failed", "").split()
        return Skip(self.shown, tuple(n for n in sorted(set(self.shown)) if str(n) in named))

    def reply(self, kind: QuestionKind) -> Reply:
        """Raises ValueError if there is no readable answer."""
        return Reply(*kind.read(self.shown, self.parts), self._seconds())

    def _seconds(self) -> float | None:
        with suppress(ValueError):
            if (seconds := parse_number(self.parts.get("seconds", ""))) <= MAX_SECONDS:
                return max(0.0, seconds)
        return None


def field_key(slot: int, shown: Iterable[int]) -> str:
    """What follows the part in the names of one question's fields."""
    return "_".join(map(str, (slot, *shown)))


def decode(body: str) -> dict[str, str]:
    """The fields in a request's body. Raises ValueError if they are too many."""
    return dict(parse_qsl(body, max_num_fields=MAX_FIELDS))


def to_fields(kind: QuestionKind, replies: Iterable[Reply], skipped: Keys = ()) -> dict[str, str]:
    """What a browser submits for these answers."""
    filled = [(reply.items, _parts(kind, reply)) for reply in replies]
    filled += [(key, {"skip": "yes"}) for key in skipped]
    return {
        f"{part}_{field_key(slot, shown)}": value
        for slot, (shown, parts) in enumerate(filled)
        for part, value in parts.items()
    }


def to_entries(kind: QuestionKind, fields: Mapping[str, str]) -> list[Entry]:
    """In the order of their slots. Blank fields, and those that are not ours, are left out."""
    found: defaultdict[tuple[int, ...], dict[str, str]] = defaultdict(dict)
    for name, value in fields.items():
        if value.strip() and (match := _NAME.fullmatch(name)):
            found[tuple(map(int, match[2].split("_")))][match[1]] = value
    entries = [Entry(numbers[1:], parts) for numbers, parts in sorted(found.items())]
    return [entry for entry in entries if len(entry.shown) == kind.size]


def to_replies(kind: QuestionKind, fields: Mapping[str, str]) -> list[Reply | Skip]:
    """Every answer and skip that can be read. Raises ValueError if there is none."""
    replies: list[Reply | Skip] = []
    for entry in to_entries(kind, fields):
        with suppress(ValueError):
            replies.append(entry.skip() if entry.skipped else entry.reply(kind))
    if not replies:
        raise ValueError("The submission holds no readable answer.")
    return replies


def same_answers(one: Mapping[str, str], other: Mapping[str, str]) -> bool:
    """Whether two forms differ only in what the page records by itself."""

    def given(fields: Mapping[str, str]) -> dict[str, str]:
        recorded = ("seconds_", "failed_")
        return {k: v for k, v in fields.items() if v.strip() and not k.startswith(recorded)}

    return given(one) == given(other)


def is_complete(
    kind: QuestionKind, fields: Mapping[str, str], asked: Keys, skippable: Keys
) -> bool:
    """Whether every question is dealt with. Raises ValueError for what the page cannot send."""
    waiting = Counter(map(tuple, asked))
    for entry in to_entries(kind, fields):
        key = kind.key(entry.shown)
        if not waiting[key] or (entry.skipped and key not in skippable):
            raise ValueError("The task has no such question to answer or skip.")
        if entry.answered and (rating := entry.reply(kind).rating) is not None:
            kind.scale.centre(rating)
        waiting[key] -= entry.answered or entry.skipped
    return not waiting.total()


def _parts(kind: QuestionKind, reply: Reply) -> dict[str, str]:
    parts = kind.fields(reply.rating)
    return parts if reply.seconds is None else {**parts, "seconds": format_number(reply.seconds)}
