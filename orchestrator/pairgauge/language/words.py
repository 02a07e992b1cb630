"""Messages and numbers as the raters of one campaign read them."""

import io
import json
from decimal import Decimal
from functools import lru_cache
from gettext import GNUTranslations

from babel.messages.mofile import write_mo
from babel.numbers import get_decimal_symbol

from pairgauge.language import fill
from pairgauge.language.catalogues import Overrides, catalogue, parse_locale


class Words:
    """One language, with a researcher's overrides. A message that it lacks stays in English."""

    def __init__(self, language: str, overrides: Overrides) -> None:
        locale, compiled = parse_locale(language), io.BytesIO()
        write_mo(compiled, catalogue(locale, overrides))
        compiled.seek(0)
        self._translations = GNUTranslations(compiled)
        self.tag = str(locale).replace("_", "-")
        self.direction = locale.text_direction
        self.decimal_mark = get_decimal_symbol(locale)

    def text(self, message: str, **values: object) -> str:
        """The message, with these values for its placeholders. Other placeholders stay."""
        return fill(message and self._translations.gettext(message), values)

    def plural(self, one: str, many: str, count: int) -> str:
        """The form of a message that goes with `count`, which fills its `{count}`."""
        return fill(self._translations.ngettext(one, many, count), {"count": count})

    def number(self, value: str | Decimal) -> str:
        """With the local decimal mark, and no separator of thousands, which could pass for one."""
        return str(value).replace(".", self.decimal_mark)


def words_for(language: str, overrides: Overrides) -> Words:
    """The same object for the same settings."""
    return _cached(language, json.dumps(overrides))


@lru_cache(maxsize=32)
def _cached(language: str, overrides: str) -> Words:
    return Words(language, json.loads(overrides))
