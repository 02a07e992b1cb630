"""The kinds of question by name. Free of NumPy on import, so that `status` is quick."""

from collections.abc import Sequence

from pairgauge.errors import InputError
from pairgauge.questions.base import QuestionKind
from pairgauge.questions.odd_one_out import OddOneOutKind
from pairgauge.questions.rating import RatingKind
from pairgauge.questions.same import SameKind
from pairgauge.questions.triplet import TripletKind
from pairgauge.settings import High, check_choice

KINDS: dict[str, type[QuestionKind]] = {
    "rating": RatingKind,
    "same": SameKind,
    "triplet": TripletKind,
    "odd-one-out": OddOneOutKind,
}


def kind_type(name: str) -> type[QuestionKind]:
    """The kind with this name. Raises InputError if there is none."""
    check_choice("kind", name, list(KINDS))
    return KINDS[name]


def served_kind(
    name: str, served: Sequence[str], ends: tuple[float, float] | None, high: High | None
) -> QuestionKind:
    """The kind as which a study reads its answers, when its estimator serves only `served`."""
    if name in served:
        return KINDS[name].on(ends, high)
    if name == "rating" and "same" in served:
        # Each half of the scale is one of the two answers. With no scale, ratings are distances.
        return SameKind.on(ends, high or ("different" if ends is None else None))
    raise InputError(
        f"This estimator serves {' and '.join(served)} questions, not {name}. "
        f"Use {KINDS[name].default_estimator!r}."
    )
