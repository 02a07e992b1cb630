"""What a reader knows before it opens a file."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from pairgauge.arrays import Floats
from pairgauge.errors import InputError
from pairgauge.inputs.cells import is_number, is_value, listed, plain
from pairgauge.inputs.layout import Layout, option
from pairgauge.inputs.roster import Roster
from pairgauge.inputs.table import Table
from pairgauge.questions.base import QuestionKind
from pairgauge.questions.rating import RatingKind

# A point of a scale with its label: "7 - Unlike", "7 (unlike)" or "Unlike (7)".
_NUMBER = r"([-+]?\d+(?:[.,]\d+)?)"
_LABELLED = re.compile(rf"{_NUMBER}[-\u2013\u2014:=.()\s]+[^\W\d]\D*|\D+\({_NUMBER}\)")
_NO_OPINION = re.compile(r"(?i)(n.t|not) know|not applicable|no opinion|\bn/a\b").search


@dataclass(frozen=True)
class Request:
    """What the caller has said about the files that are to be read."""

    layout: Layout = field(default_factory=Layout)
    kind: QuestionKind = field(default_factory=RatingKind)
    item_ids: Sequence[str] | None = None
    largest: float = math.inf
    """No rating is further from zero."""
    takes_options: bool = False
    """Whether the user can give a layout for this file."""

    @cached_property
    def roster(self) -> Roster:
        """The items that are given, or else those that the files have named so far."""
        return Roster(self.item_ids)

    def decode(self, cell: str) -> str:
        """An answer without its label, as its code, or as nothing if it stands for none."""
        if (coded := self.coded(cell)) is None and (labelled := _LABELLED.fullmatch(cell)):
            number = labelled[1] or labelled[2]
            cell, coded = cell if _NO_OPINION(cell) else number, self.coded(number)
        return cell if coded is None else coded

    def ratings(self, table: Table, columns: Sequence[int], labelled: bool = True) -> Floats:
        """An array for each column, NaN in gaps. Looking for labels is slow on a large matrix."""
        decode = self.decode if labelled or self._codes else None
        try:
            return table.numbers(columns, self.largest, decode)
        except InputError as error:
            cells = dict.fromkeys(cell for at in columns for cell in table.column(at))
            words = [cell for cell in cells if not is_value(self.decode(cell))]
            if not (words and self.takes_options):
                raise
            code = option("code", f"{words[0][:80]}=NUMBER")
            missing = " ".join(option("missing", word[:80]) for word in words[:8])
            remedy = f"If it stands for no answer, add {missing}, or else {code}."
            if not any(is_number(self.decode(cell)) for cell in cells):
                remedy = f"Or give a number for each of {listed(words)}, as with {code}."
            where = f" It is in the column {table.name(columns[0])}." * (len(columns) == 1)
            raise InputError(f"{error}{where} {remedy}") from None

    def check_scale(
        self, table: Table, row: int, rating: float, column: str, more: str = ""
    ) -> None:
        """Refuse a rating that is off the scale."""
        try:
            self.kind.scale.centre(rating)
        except InputError as error:
            remedy = option("missing", f"{rating:.15g}")
            raise table.error(
                row,
                f"{error} It is in the column {column}. Correct the rating or the scale, or add "
                f"{remedy} if it stands for no answer.{more}",
            ) from None

    def coded(self, cell: str) -> str | None:
        """What the layout makes of an answer, if it names it."""
        return self._codes.get(plain(cell)) if self._codes else None

    @cached_property
    def _codes(self) -> dict[str, str]:
        pairs = [text.rsplit("=", 1) for text in self.layout.code]
        pairs += [[str(text), ""] for text in self.layout.missing]
        return {plain(text): number.strip() for text, number in pairs}
