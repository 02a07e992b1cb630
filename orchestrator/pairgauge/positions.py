"""Finding an item by its id."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from pairgauge.errors import InputError, suggestion
from pairgauge.items import MAX_ITEMS, MIN_ITEMS


class Positions(dict[Any, int]):
    """Each id's place in the list. Files keep ids as text, so 1 and "1" find each other."""

    def __init__(self, item_ids: Sequence[Any]) -> None:
        if not MIN_ITEMS <= len(item_ids) <= MAX_ITEMS:
            raise InputError(
                f"A study needs {MIN_ITEMS} to {MAX_ITEMS:,} items, not {len(item_ids):,}."
            )
        try:
            repeated, times = Counter(item_ids).most_common(1)[0]
            if any(item_id != item_id for item_id in item_ids):
                raise TypeError
        except TypeError:
            raise InputError("Every item needs an id, such as a string or a number.") from None
        if times > 1:
            raise InputError(f"The item id {repeated!r} occurs {times} times; ids must differ.")
        super().__init__((item_id, position) for position, item_id in enumerate(item_ids))

    def __missing__(self, item_id: Any) -> int:
        if (text := str(item_id)) in self._by_text:
            return self._by_text[text]
        raise InputError(f"There is no item {item_id!r}.{suggestion(text, self._by_text)}")

    @cached_property
    def _by_text(self) -> dict[str, int]:
        return {str(item_id): position for item_id, position in self.items()}
