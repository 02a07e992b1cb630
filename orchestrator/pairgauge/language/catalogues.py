"""The gettext catalogues: those that are shipped, and a researcher's own."""

import io
from collections.abc import Mapping, Sequence
from functools import cache
from gettext import c2py
from importlib.resources import files
from pathlib import Path

from babel import Locale, UnknownLocaleError
from babel.messages import Catalog, Message
from babel.messages.pofile import PoFileError, read_po

from pairgauge.errors import InputError, suggestion
from pairgauge.language import PLACEHOLDER
from pairgauge.text import check_text

Overrides = Mapping[str, str | Sequence[str]]
"""By English message: the text in its place, or one text for each plural form."""
MAX_BYTES = 200_000
FOLDER = files(__package__) / "locales"


def parse_locale(language: str) -> Locale:
    """From a tag such as `de` or `pt-BR`. Raises InputError for one that CLDR lacks."""
    try:
        return Locale.parse(language.replace("-", "_"))
    except (UnknownLocaleError, ValueError):
        raise InputError(
            f"question.language: {language!r} is not a known language. Give a code such as de or "
            "pt-BR."
        ) from None


@cache
def messages() -> Mapping[str, Message]:
    """Every message, by its English text. One with a plural is there under both forms."""
    with (FOLDER / "messages.pot").open("rb") as file:
        return {form: message for message in read_po(file) for form in _forms(message.id) if form}


def catalogue(locale: Locale, overrides: Overrides) -> Catalog:
    """The shipped catalogue of the locale's language, if there is one, with the overrides."""
    shipped = FOLDER / f"{locale.language}.po"
    source = io.BytesIO(shipped.read_bytes() if shipped.is_file() else b"")
    found = read_po(source, locale.language)
    found.fuzzy = False
    # An override that matches nothing was checked under an older release, and is passed over.
    for known in {message.id: message for message in messages().values()}.values():
        if overrides.keys() & _forms(known.id):
            message = found.get(known.id) or found.add(known.id)
            message.string = _overridden(found, message, overrides)
    return found


def _overridden(catalog: Catalog, message: Message, overrides: Overrides) -> str | tuple[str, ...]:
    """A list gives the plural forms in order, the plural's text all, and the singular's one."""
    if isinstance(message.id, str):
        return _forms(overrides[message.id])[0]
    singular, plural = (overrides.get(english) for english in message.id)
    listed = singular if not isinstance(singular, str) else None
    given = _forms(plural or listed or message.string or message.id)
    forms = [given[min(at, len(given) - 1)] for at in range(catalog.num_plurals)]
    if isinstance(singular, str) and (len(forms) > 1 or not plural):
        forms[c2py(catalog.plural_expr)(1)] = singular
    return tuple(forms)


def check_overrides(locale: Locale, overrides: Overrides) -> list[str]:
    """Refuse overrides that the page could not use. Gives notes on what stays in English."""
    for english, own in overrides.items():
        where = f"question.words, {english[:60]!r}"
        if (known := messages().get(english)) is None:
            raise InputError(f"{where}: the page has no such message.{_nearest(english)}")
        allowed = sorted(set(PLACEHOLDER.findall(" ".join(_forms(known.id)))))
        for name in PLACEHOLDER.findall(" ".join(_forms(own))):
            if name not in allowed:
                has = ", ".join(f"{{{each}}}" for each in allowed) or "none"
                raise InputError(f"{where}: there is no {{{name}}}. Its placeholders: {has}.")
        if not isinstance(own, str) and not (known.pluralizable and own and all(own)):
            raise InputError(f"{where}: give one text. A list is for the forms of a plural.")
    if locale.language == "en":
        return []
    translated = {_forms(each.id)[0] for each in catalogue(locale, overrides) if each.string}
    wanted = {_forms(each.id)[0] for each in messages().values()}
    if not (missing := wanted - translated):
        return []
    return [
        f"{len(missing)} of the page's {len(wanted)} messages have no {locale.english_name} "
        f"translation, and will be in English. question.words can name a translation of "
        f"{FOLDER / 'messages.pot'}."
    ]


def read_overrides(path: Path) -> Overrides:
    """The finished translations in a .po file."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over {MAX_BYTES:,} bytes, too large for a catalogue")
        text = path.read_text(encoding="utf-8-sig")
        found = read_po(io.StringIO(text), abort_invalid=True)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeError:
        raise InputError(f"{path} is not in UTF-8. Save it as UTF-8") from None
    except PoFileError as error:
        raise InputError(f"{path}, line {error.lineno + 1} is not valid in a .po file") from None
    except ValueError as error:
        raise InputError(f"the header of {path} cannot be read: {error}") from None
    check_text(str(path), text)
    finished = {
        _forms(each.id)[0]: each.string
        for each in found
        if each.id and each.string and all(_forms(each.string)) and not each.fuzzy
    }
    if not finished:
        raise InputError(f"{path} has no finished translation. Fill in a msgstr")
    return finished


def _nearest(english: str) -> str:
    return suggestion(english, messages()) or f" {FOLDER / 'messages.pot'} lists them."


def _forms(text: str | Sequence[str]) -> Sequence[str]:
    return [text] if isinstance(text, str) else text
