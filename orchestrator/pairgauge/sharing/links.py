"""Taking links and mail addresses out of the researcher's own text."""

import re
from collections.abc import Iterable
from typing import Any

REMOVED = "[link removed]"
_LINK = re.compile(
    r"\b(?:[a-z][a-z0-9+.-]{1,20}://|mailto:|tel:|www\.)[^\s<>\"]*[^\s<>\".,;:!?)]"
    r"|[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63})+",
    re.IGNORECASE,
)


class Unlinker:
    """An item whose id is or holds a link gets a number in its place."""

    def __init__(self, item_ids: Iterable[str]) -> None:
        numbered = enumerate(item_ids, 1)
        self.renamed = {name: f"link-{at:05}" for at, name in numbered if _LINK.search(name)}

    def __call__(self, value: Any) -> Any:
        """The same text, or the same lists and mappings, with no link."""
        if isinstance(value, str):
            return self.renamed.get(value) or _LINK.sub(REMOVED, value)
        if isinstance(value, dict):
            return {self(key): self(each) for key, each in value.items()}
        return list(map(self, value)) if isinstance(value, list | tuple) else value
