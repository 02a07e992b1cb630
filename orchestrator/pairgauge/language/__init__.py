"""The words on a rater's screen, in any language. Babel is imported only by the modules below."""

import re
from collections.abc import Mapping

PLACEHOLDER = re.compile(r"\{(\w+)\}")


def translatable(message: str) -> str:
    """Marks an English message for the catalogues. It is translated where it is shown."""
    return message


def fill(message: str, values: Mapping[str, object]) -> str:
    """Fill in placeholders. Unlike `str.format`, this leaves any other brace as it is."""
    return PLACEHOLDER.sub(lambda found: str(values.get(found[1], found[0])), message)
