"""Matching the ids in a file to the items."""

from collections.abc import Iterable, Sequence

from pairgauge.errors import InputError, suggestion
from pairgauge.inputs.cells import is_gap, looks, whole_number
from pairgauge.inputs.layout import option
from pairgauge.items import MAX_ITEMS
from pairgauge.text import check_text

# Other words for a gap, such as NA, None and Nan, are also the names of things.
_NEVER_NAMES = ("", "n/a", "#n/a")


def no_item(gap: str) -> str:
    """What to do about a gap where an item should be."""
    if not gap:
        return "an item is missing. Fill it in, or remove the row."
    return (
        f"{gap!r} seems to stand for a missing item. Add {option('missing', gap)} to leave out "
        "such rows or, if it is an item, list it with --items."
    )


class Roster(dict[str, str]):
    """The item that each id in a file stands for. With no list of items, any id is a new one."""

    def __init__(self, item_ids: Sequence[str] | None) -> None:
        super().__init__((item_id, item_id) for item_id in item_ids or ())
        self.item_ids = list(self)
        self._is_open = item_ids is None
        self._by_looks = {_key(item_id): item_id for item_id in self}
        self._has_integers = False

    def expect(self, texts: Iterable[str]) -> None:
        """Beside ids such as 1, one that is only ever written 2.0 is called 2."""
        self._has_integers |= any(map(str.isdecimal, texts))

    def __missing__(self, text: str) -> str:
        if (key := _key(text)) not in self._by_looks:
            if text.casefold() in _NEVER_NAMES:
                raise InputError(no_item(text))
            if not self._is_open:
                hint = suggestion(text[:80], self.item_ids)
                raise InputError(f"{text[:80]!r} is not among the items.{hint}")
            if len(self.item_ids) == MAX_ITEMS:
                raise InputError(f"the file names more than {MAX_ITEMS:,} items, the limit.")
            check_text("an item's id", text)
            self._by_looks[key] = whole_number(text) if self._has_integers or "e" in text else text
            self.item_ids.append(self._by_looks[key])
        return self.setdefault(text, self._by_looks[key])

    def notes(self) -> list[str]:
        """A warning if ids that the file made up may be no item, or one item."""
        first: dict[str, str] = {}
        for item_id in self.item_ids if self._is_open else ():
            if is_gap(item_id):
                return [f"{item_id!r} counts as an item. If not, add {option('missing', item_id)}."]
            if (twin := first.setdefault(item_id.casefold(), item_id)) != item_id:
                return [f"{twin!r} and {item_id!r} differ only in case, and count as two items."]
        return []


def _key(text: str) -> str:
    return whole_number(looks(text))
