"""Texts that name both items of a pair, such as the heading `How alike? - oak vs elm`."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import islice, product, takewhile

from pairgauge.inputs.cells import is_number

Pair = tuple[str, str]
_JOINERS = (
    *(" vs. ", " vs ", " VS ", " versus ", "_vs_", " and ", " & ", " - ", " \u2013 ", " / ", ", "),
    *("\u2013", "-", "__", "_", "/", "|", ":", "."),
)
_LEADS = ("", "* - ", "*[", "*: ", "*? ", "*. ", "*) ")
_TRAILS = ("", " - *", ": *")
_VERSUS = re.compile(r"\}\W*_?(vs|versus)[\W_]", re.IGNORECASE)
_FEWEST_PAIRS = 3
_MOST_SAMPLED = 300
_LONGEST_TEXT = 1000


def splits(pattern: str, text: str) -> list[Pair]:
    """Each (a, b) that the text could name. A `*` in the pattern stands for any text."""
    whole, joiner = _compiled(pattern)
    if not (inner := whole.fullmatch(text)):
        return []
    cuts = joiner.finditer(inner[1])
    found = [(inner[1][: cut.start()].strip(), inner[1][cut.end() :].strip()) for cut in cuts]
    return [(a, b) for a, b in found if a and b]


@lru_cache
def _compiled(pattern: str) -> tuple[re.Pattern[str], re.Pattern[str]]:
    before, joiner, after = map(re.escape, re.split(r"\{[ab]\}", pattern))
    before, joiner, after = (
        before.replace(r"\*", ".*"),
        joiner.replace(r"\*", ".*?"),
        after.replace(r"\*", ".*"),
    )
    return re.compile(f"(?s){before}(.+?{joiner}.+?){after}"), re.compile(f"(?s){joiner}")


def linked_items(pattern: str, pairs: Collection[Pair]) -> set[str]:
    """The texts that behave as items do, unlike the parts of `Q1_2` and `Timing - First Click`.

    Items come first in some pairs and second in others, or are paired with items that do.
    """
    if _VERSUS.search(pattern):
        return {item for pair in pairs for item in pair}
    core = {a for a, _ in pairs} & {b for _, b in pairs}
    return {item for pair in pairs if not core.isdisjoint(pair) for item in pair}


def pair_pattern(texts: Iterable[str]) -> str | None:
    """The pattern whose ids recur on both sides, and then the most pairs and shortest ids."""
    texts = [text for text in texts if len(text) < _LONGEST_TEXT and not is_number(text)]
    scores = {}
    for joiner in _JOINERS:
        sample = list(islice((text for text in texts if joiner in text), _MOST_SAMPLED))
        for pattern in _patterns(joiner, sample) if len(sample) >= _FEWEST_PAIRS else ():
            pairs = {found[0] for text in sample if len(found := splits(pattern, text)) == 1}
            uses, items = Counter(i for pair in pairs for i in pair), linked_items(pattern, pairs)
            if not _VERSUS.search(pattern):
                pairs = {
                    (a, b) for a, b in pairs if a != b and a in items and uses[a] > 1 < uses[b]
                }
            if len(pairs) >= _FEWEST_PAIRS:
                has_core = not {a for a, _ in pairs}.isdisjoint(b for _, b in pairs)
                scores[pattern] = has_core, len(pairs), -sum(map(len, items))
    return max(scores, key=scores.__getitem__, default=None)


def _patterns(joiner: str, texts: Sequence[str]) -> Iterator[str]:
    """First with the words that most of the texts have around the pair, then with wildcards."""
    groups = defaultdict(list)
    for text in texts:
        groups[re.split(r"[\W_]", text)[0]].append(text)
    largest = max(groups.values(), key=len)
    lefts, _, rights = zip(*(text.rpartition(joiner) for text in largest), strict=True)
    before = re.sub(r"[^\W_]*$", "", _common_start(lefts))
    after = re.sub(r"^[^\W_]*", "", _common_start([right[::-1] for right in rights])[::-1])
    # What both items start or end with, such as `.png`, is part of their ids.
    before *= not all(right.startswith(before) for right in rights)
    after *= not all(left.endswith(after) for left in lefts)
    for lead, trail in product(dict.fromkeys([before, *_LEADS]), dict.fromkeys([after, *_TRAILS])):
        if any(lead.strip("*") in text and trail.strip("*") in text for text in texts):
            yield f"{lead}{{a}}{joiner}{{b}}{trail}"


def _common_start(texts: Sequence[str]) -> str:
    shared = takewhile(lambda letters: len(set(letters)) == 1, zip(*texts, strict=False))
    return "".join(letters[0] for letters in shared)
