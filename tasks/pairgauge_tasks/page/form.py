"""The fields that the rating page submits.

A field is named `<part>_<slot>_<items>`, as in `rating_0_7_3`. The slot tells repeats of a question
apart, and the items' positions follow in the order in which the rater saw them. A practice
question has a `p` before its slot. The few other fields are named in `to_remarks`.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import parse_qsl

from pairgauge.campaign.platform import Keys, Parsed, Remarks, Reply, Skip, Trace
from pairgauge.questions.base import QuestionKind
from pairgauge.scale import format_number, parse_number

MAX_FIELDS = 5000
MAX_SECONDS = 7 * 86_400
LATEST_TIME = 2**32
SURVEY = "survey_"
"""Begins the name of the field for each question of the survey."""
_GIVEN = ("rating", "upto", "histogram", "skip")
_RECORDED = ("failed", "seconds", "order", "at", "plays")
"""What the page fills in by itself, as it does `at_consent` and `plays_sound_check`."""
_NAME = re.compile(rf"({'|'.join(_GIVEN + _RECORDED)})_(p?)(\d{{1,6}}(?:_\d{{1,6}})+)", re.ASCII)
_COUNT = re.compile(r"\d{1,6}", re.ASCII)
_WORDING = re.compile(r"[0-9a-f]{12}")


@dataclass(frozen=True)
class Entry:
    """The fields about one question on the page, by part."""

    shown: tuple[int, ...]
    parts: Mapping[str, str]
    practice: bool = False

    @property
    def answered(self) -> bool:
        return not self.skipped and ("rating" in self.parts or "histogram" in self.parts)

    @property
    def skipped(self) -> bool:
        """A skip wins over any rating that came with it."""
        return "skip" in self.parts

    def skip(self) -> Skip:
        named = self.parts.get("failed", "").split()
        failed = tuple(n for n in sorted(set(self.shown)) if str(n) in named)
        return Skip(self.shown, failed, self._trace())

    def reply(self, kind: QuestionKind) -> Reply:
        """Raises ValueError if there is no readable answer."""
        trace = self._trace()
        return Reply(*kind.read(self.shown, self.parts), trace.seconds, trace)

    def _trace(self) -> Trace:
        plays = _counts(self.parts.get("plays"))
        return Trace(
            self.shown,
            self.practice,
            position=next(iter(_counts(self.parts.get("order"))), None),
            seconds=_time(self.parts.get("seconds"), MAX_SECONDS),
            answered_at=_time(self.parts.get("at"), LATEST_TIME),
            plays=plays if len(plays) == len(self.shown) else None,
        )


def field_key(slot: int, shown: Iterable[int], practice: bool = False) -> str:
    """What follows the part in the names of one question's fields."""
    return "p" * practice + "_".join(map(str, (slot, *shown)))


def decode(body: str) -> dict[str, str]:
    """The fields in a request's body. Raises ValueError if they are too many."""
    return dict(parse_qsl(body, max_num_fields=MAX_FIELDS))


def to_fields(kind: QuestionKind, replies: Iterable[Reply], skipped: Keys = ()) -> dict[str, str]:
    """What a browser submits for these answers."""
    filled = [_filled(kind, reply) for reply in replies]
    filled += [(key, {"skip": "yes"}) for key in skipped]
    return {
        f"{part}_{field_key(slot, shown)}": value
        for slot, (shown, parts) in enumerate(filled)
        for part, value in parts.items()
    }


def to_entries(kind: QuestionKind, fields: Mapping[str, str]) -> list[Entry]:
    """In the order of their slots, after any practice. Blank and other fields are left out."""
    found: defaultdict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for name, value in fields.items():
        if value.strip() and (match := _NAME.fullmatch(name)):
            found[match[2], match[3]][match[1]] = value
    keyed = [(not p, tuple(map(int, key.split("_"))), parts) for (p, key), parts in found.items()]
    keyed.sort(key=lambda entry: entry[:2])
    entries = [Entry(numbers[1:], parts, not real) for real, numbers, parts in keyed]
    return [entry for entry in entries if len(entry.shown) == kind.size]


def to_replies(kind: QuestionKind, fields: Mapping[str, str]) -> Parsed:
    """Every answer and skip that can be read, and any remarks. Raises ValueError with no answer."""
    replies: list[Reply | Skip] = []
    for entry in to_entries(kind, fields):
        with suppress(ValueError):
            replies.append(entry.skip() if entry.skipped else entry.reply(kind))
    if all(reply.trace and reply.trace.practice for reply in replies):
        raise ValueError("The submission holds no readable answer.")
    return replies if (remarks := to_remarks(fields)) == Remarks() else [*replies, remarks]


def to_remarks(fields: Mapping[str, str]) -> Remarks:
    survey = {k.removeprefix(SURVEY): v for k, v in fields.items() if k.startswith(SURVEY)}
    wording = _WORDING.fullmatch(fields.get("consent", ""))
    return Remarks(
        survey,
        comment=fields.get("comment", ""),
        sound_check_tries=next(iter(_counts(fields.get("plays_sound_check"))), None),
        wording=wording[0] if wording else None,
        agreed_at=_time(fields.get("at_consent"), LATEST_TIME),
    )


def surveyed(fields: Mapping[str, str]) -> set[str]:
    """The names of the survey's questions that a form showed, whether or not they were answered."""
    return {*fields.get("surveyed", "").split(), *to_remarks(fields).survey}


def same_answers(one: Mapping[str, str], other: Mapping[str, str]) -> bool:
    """Whether two forms differ only in what the page records by itself."""

    def given(fields: Mapping[str, str]) -> dict[str, str]:
        recorded = tuple(f"{part}_" for part in _RECORDED)
        return {k: v for k, v in fields.items() if v.strip() and not k.startswith(recorded)}

    return given(one) == given(other)


def is_complete(
    kind: QuestionKind, fields: Mapping[str, str], asked: Keys, skippable: Keys
) -> bool:
    """Whether every question is dealt with. Raises ValueError for what the page cannot send."""
    waiting = Counter(map(tuple, asked))
    for entry in to_entries(kind, fields):
        if entry.practice or not (entry.answered or entry.skipped):
            continue
        key = kind.key(entry.shown)
        if not waiting[key] or (entry.skipped and key not in skippable):
            raise ValueError("The task has no such question to answer or skip.")
        if entry.answered and (rating := entry.reply(kind).rating) is not None:
            kind.scale.centre(rating)
        waiting[key] -= 1
    return not waiting.total()


def _counts(text: str | None) -> tuple[int, ...]:
    return tuple(map(int, filter(_COUNT.fullmatch, text.split()))) if text else ()


def _time(text: str | None, most: float) -> float | None:
    if text:
        with suppress(ValueError):
            if (seconds := parse_number(text)) <= most:
                return max(0.0, seconds)
    return None


def _filled(kind: QuestionKind, reply: Reply) -> tuple[tuple[int, ...], dict[str, str]]:
    shown = reply.trace.shown if reply.trace else reply.items
    timed = {} if reply.seconds is None else {"seconds": format_number(reply.seconds)}
    return shown, kind.fields(shown, (reply.items, reply.rating)) | timed
