"""What a reader knows before it opens a file."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from pairgauge.arrays import Floats
from pairgauge.errors import InputError
from pairgauge.inputs.cells import NumberError, is_number, looks, whole_number
from pairgauge.inputs.layout import Layout, option
from pairgauge.inputs.table import Table
from pairgauge.questions.base import QuestionKind
from pairgauge.questions.rating import RatingKind

# A point of a scale with its label: "7 - Unlike", "7 (unlike)" or "Unlike (7)".
_NUMBER = r"([-+]?\d+(?:[.,]\d+)?)"
_LABELLED = re.compile(rf"{_NUMBER}[-\u2013\u2014:=.()\s]+[^\W\d]\D*|\D+\({_NUMBER}\)")


@dataclass(frozen=True)
class Request:
    layout: Layout = field(default_factory=Layout)
    kind: QuestionKind = field(default_factory=RatingKind)
    item_ids: Sequence[str] | None = None
    largest: float = math.inf
    """No rating is further from zero."""
    takes_options: bool = False
    """Whether the user can give a layout for this file."""

    def decode(self, cell: str) -> str:
        """An answer without its label, as its code, or as nothing if it stands for none."""
        if (coded := self._coded(cell)) is None and (labelled := _LABELLED.fullmatch(cell)):
            cell = labelled[1] or labelled[2]
            coded = self._coded(cell)
        return cell if coded is None else coded

    def ratings(self, table: Table, columns: Sequence[int], labelled: bool = True) -> Floats:
        """An array for each column, NaN in gaps. Looking for labels is slow on a large matrix."""
        decode = self.decode if labelled or self._codes else None
        try:
            return table.numbers(columns, self.largest, decode)
        except InputError as error:
            cause = error.__context__
            if not (self.takes_options and isinstance(cause, NumberError)) or is_number(cause.text):
                raise
            remedy = option("missing", cause.text[:80])
            raise InputError(f"{error} If it stands for no answer, add {remedy}.") from None

    def check_scale(self, table: Table, row: int, rating: float, column: str) -> None:
        """Refuse a rating that is off the scale."""
        try:
            self.kind.scale.centre(rating)
        except InputError as error:
            remedy = option("missing", f"{rating:.15g}")
            raise table.error(
                row,
                f"{error} It is in the column {column}. Correct the rating or the scale, or add "
                f"{remedy} if it stands for no answer.",
            ) from None

    def _coded(self, cell: str) -> str | None:
        return self._codes.get(_code_key(cell)) if self._codes else None

    @cached_property
    def _codes(self) -> dict[str, str]:
        pairs = [text.rsplit("=", 1) for text in self.layout.code]
        pairs += [[str(text), ""] for text in self.layout.missing]
        return {_code_key(text): number.strip() for text, number in pairs}


def _code_key(text: str) -> str:
    return whole_number(looks(text).casefold())
