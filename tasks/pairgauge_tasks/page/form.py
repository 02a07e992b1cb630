"""The fields that the rating page submits.

A field is named `<part>_<slot>_<left>_<right>`, as in `rating_0_7_3`. The slot tells repeats of a
pair apart, and the other two are the items' positions, on the sides where the rater saw them.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import parse_qsl

from pairgauge.campaign.platform import Pairs, Reply, Skip
from pairgauge.scale import Histogram, Range, Rating, Scale

MAX_FIELDS = 5000
MAX_SECONDS = 7 * 86_400
_NAME = re.compile(
    r"(rating|upto|histogram|skip|failed|seconds)_(\d{1,6})_(\d{1,6})_(\d{1,6})", flags=re.ASCII
)
# The comma in "1,000" could be a decimal mark or a separator of thousands.
_AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


@dataclass(frozen=True)
class Entry:
    """The fields about one pair on the page, by part."""

    a: int
    b: int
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
        return Skip(self.a, self.b, tuple(n for n in sorted({self.a, self.b}) if str(n) in named))

    def reply(self) -> Reply:
        """Raises ValueError if there is no readable rating."""
        return Reply(self.a, self.b, self._rating(), self._seconds())

    def _seconds(self) -> float | None:
        with suppress(ValueError):
            if (seconds := _number(self.parts.get("seconds", ""))) <= MAX_SECONDS:
                return max(0.0, seconds)
        return None

    def _rating(self) -> Rating:
        if "histogram" in self.parts:
            return Histogram([_number(weight) for weight in self.parts["histogram"].split()])
        value = _number(self.parts.get("rating", ""))
        if "upto" not in self.parts:
            return value
        return Range(*sorted((value, _number(self.parts["upto"]))))


def field_key(slot: int, left: int, right: int) -> str:
    """What follows the part in the names of one pair's fields."""
    return f"{slot}_{left}_{right}"


def decode(body: str) -> dict[str, str]:
    """The fields in a request's body. Raises ValueError if they are too many."""
    return dict(parse_qsl(body, max_num_fields=MAX_FIELDS))


def to_fields(replies: Iterable[Reply], skipped: Pairs = ()) -> dict[str, str]:
    """What a browser submits for these answers."""
    filled = [(reply.a, reply.b, _parts(reply)) for reply in replies]
    filled += [(a, b, {"skip": "yes"}) for a, b in skipped]
    return {
        f"{part}_{field_key(slot, a, b)}": value
        for slot, (a, b, parts) in enumerate(filled)
        for part, value in parts.items()
    }


def to_entries(fields: Mapping[str, str]) -> list[Entry]:
    """In the order of their slots. Blank fields, and those that are not ours, are left out."""
    found: defaultdict[tuple[int, ...], dict[str, str]] = defaultdict(dict)
    for name, value in fields.items():
        if value.strip() and (match := _NAME.fullmatch(name)):
            part, *numbers = match.groups()
            found[tuple(map(int, numbers))][part] = value
    return [Entry(a, b, parts) for (_, a, b), parts in sorted(found.items())]


def to_replies(fields: Mapping[str, str]) -> list[Reply | Skip]:
    """Every answer and skip that can be read. Raises ValueError if there is none."""
    replies: list[Reply | Skip] = []
    for entry in to_entries(fields):
        with suppress(ValueError):
            replies.append(entry.skip() if entry.skipped else entry.reply())
    if not replies:
        raise ValueError("The submission holds no readable answer.")
    return replies


def same_answers(one: Mapping[str, str], other: Mapping[str, str]) -> bool:
    """Whether two forms differ only in what the page records by itself."""

    def given(fields: Mapping[str, str]) -> dict[str, str]:
        recorded = ("seconds_", "failed_")
        return {k: v for k, v in fields.items() if v.strip() and not k.startswith(recorded)}

    return given(one) == given(other)


def is_complete(fields: Mapping[str, str], pairs: Pairs, skippable: Pairs, scale: Scale) -> bool:
    """Whether every pair is dealt with. Raises ValueError for what the page could not have sent."""
    waiting = Counter((a, b) for a, b in pairs)
    for entry in to_entries(fields):
        pair = (min(entry.a, entry.b), max(entry.a, entry.b))
        if not waiting[pair] or (entry.skipped and pair not in skippable):
            raise ValueError("The task has no such pair to answer or skip.")
        if entry.answered:
            scale.centre(entry.reply().rating)
        waiting[pair] -= entry.answered or entry.skipped
    return not waiting.total()


def _parts(reply: Reply) -> dict[str, str]:
    match reply.rating:
        case Range(low, high):
            parts = {"rating": _text(low), "upto": _text(high)}
        case Histogram(weights):
            parts = {"histogram": " ".join(map(_text, weights))}
        case value:
            parts = {"rating": _text(value)}
    return parts if reply.seconds is None else {**parts, "seconds": _text(reply.seconds)}


def _text(number: float) -> str:
    return repr(float(number)).removesuffix(".0")


def _number(text: str) -> float:
    if _AMBIGUOUS.fullmatch(text.strip()):
        raise ValueError(f"{text!r} can be read in two ways.")
    if not math.isfinite(number := float(text.replace(",", "."))):
        raise ValueError(f"{text!r} is not a finite number.")
    return number
