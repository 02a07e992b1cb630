"""What a notebook shows for a study and its results."""

from collections.abc import Mapping
from html import escape

_LEFT = 'style="text-align: left"'


def facts_html(title: str, facts: Mapping[str, object]) -> str:
    """A table of the facts that are not None."""
    rows = "".join(
        f"<tr><th {_LEFT}>{escape(name)}</th><td {_LEFT}>{_text(value)}</td></tr>"
        for name, value in facts.items()
        if value is not None
    )
    return f"<table><caption {_LEFT}><b>{escape(title)}</b></caption>{rows}</table>"


def _text(value: object) -> str:
    return f"{value:,}" if isinstance(value, int) else escape(str(value))
