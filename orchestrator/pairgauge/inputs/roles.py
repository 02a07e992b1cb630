"""Which columns hold the items, the answer and the rater: as named, or by the one reading."""

from collections.abc import Sequence
from itertools import combinations
from operator import contains

import numpy as np

from pairgauge.errors import InputError
from pairgauge.inputs import column_names
from pairgauge.inputs.cells import is_gap
from pairgauge.inputs.column_names import by_role, rating_rank, short_key
from pairgauge.inputs.contents import Contents, NoColumnError
from pairgauge.inputs.layout import option
from pairgauge.inputs.pair_names import pair_pattern, splits

_FEWEST_ITEMS = 3
_MOST_COMPARED = 200


def item_columns(contents: Contents) -> list[int]:
    """A column for each item of a question, in the order of the kind's roles."""
    kind, given = contents.request.kind, contents.request.layout.columns
    roles = kind.item_columns
    found = {role: one(contents, role) for role in roles if role in given}
    if len(found) == len(roles):
        return list(found.values())
    if kind.size == 2:
        readings = [pair for pair in _pairs(contents) if set(found.values()) <= set(pair)]
    else:
        # The order of a choice's items is the answer, so only their names can tell it.
        named = [found.get(role, by_role(contents.header, role)) for role in roles]
        readings = [] if None in named else [[at for at in named if at is not None]]
    if len(readings) == 1:
        rest = (at for at in readings[0] if at not in found.values())
        return [found[role] if role in found else next(rest) for role in roles]
    missing = [role for role in roles if role not in found]
    what = "the two items" if missing == ["a", "b"] else f"the item {' and '.join(missing)}"
    choices = [
        " ".join(map(option, (f"{role}-column" for role in roles), map(contents.label, pair)))
        for pair in readings[:3]
    ]
    remedy = f"Add {', or '.join(choices)}." if choices else _remedy(contents, missing)
    if len(readings) == len({at for pair in readings for at in pair}) == 3:
        remedy = f"Three hold items, and triplets are not ratings of pairs. Otherwise: {remedy}"
    raise NoColumnError(
        contents.table,
        f": cannot tell which columns hold {what}, among {contents.listed()}. {remedy}",
    )


def _remedy(contents: Contents, missing: Sequence[str]) -> str:
    """For a table in which nothing looks like items."""
    is_headed, size = contents.is_headed, len(contents.table.rows)
    names = " ".join(f"--{role}-column {'NAME' if is_headed else 'POSITION'}" for role in missing)
    ratings = list(filter(contents.could_be_ratings, contents.open))
    if len(missing) != 2 or not contents.request.kind.rated:
        return f"Add {names}."
    is_square = len(ratings) == size and len(contents.header) - size in (0, 1)
    matrix = " If this is a matrix, though not symmetric, add --shape matrix." * is_square
    if is_headed and len(ratings) > _FEWEST_ITEMS:
        return (
            "If there is a column for each pair, rename each to hold both ids, as in 'oak vs elm', "
            f"or say with --pairs how the names hold them.{matrix}"
        )
    if len(ratings) > _FEWEST_ITEMS and size > len(ratings) and size % len(ratings) == 0:
        matrix = " If these are matrices one below another, save each as a file in one folder."
    return f"Add {names}.{matrix}"


def one(contents: Contents, role: str) -> int:
    """The column that the user named for a role."""
    found = contents.named(contents.request.layout.columns[role])
    filled = [at for at in found if contents.counts(at)] or found[:1]
    if len(filled) > 1:
        raise _several(contents, role, filled)
    return filled[0]


def _several(contents: Contents, role: str, columns: Sequence[int], more: str = "") -> InputError:
    names = {contents.header[at] for at in columns}
    problem = f"{contents.listed(columns)} could each hold the {role}"
    if len(names) == 1:
        problem = f"there are two columns named {names.pop()!r}"
    choices = [option(f"{role}-column", contents.label(at)) for at in columns[:3]]
    return InputError(f"{contents.table}: {problem}. Add {' or '.join(choices)}.{more}")


def _pairs(contents: Contents) -> list[list[int]]:
    """The readings that the best kind of evidence allows: usual names, other twins, contents."""
    header, known = contents.header, set(contents.request.item_ids or ())
    usable = set(contents.open)
    twins = [
        (rank, columns[:2])
        for rank, columns in column_names.twins(header)
        if all(at in usable and contents.counts(at) for at in columns[:2])
    ]
    if twins and twins[0][0] < column_names.UNUSUAL:
        return [twins[0][1]]

    def could_be_items(pair: Sequence[int]) -> bool:
        is_rating = all(rating_rank(header[at]) is not None for at in pair)
        cells = contents.ids(pair[0]) | contents.ids(pair[1])
        # One cell may list the items of many questions.
        count = len(cells) + sum(map(min(cells).count, ",|"))
        return count >= _FEWEST_ITEMS and not is_rating

    def share_ids(pair: Sequence[int]) -> bool:
        a, b = map(contents.ids, pair)
        if 2 * len(a & b) < min(len(a), len(b)):
            return False
        cells = list(zip(*map(contents.table.column, pair), strict=True))
        return 2 * sum(a == b != "" for a, b in cells) < sum(a != "" != b for a, b in cells)

    worker = worker_column(contents)
    filled = [at for at in contents.open if contents.counts(at) and at != worker]
    texts = [at for at in filled if not contents.is_numeric(at)]
    inputs = [at for at in filled if column_names.is_given(header[at])]
    given = [at for at in inputs if at in texts]
    named = [pair for _, pair in twins if could_be_items(pair)]
    # Twins of numbers on the scale, such as Q1 and Q2, are ids only if no third is like them.
    many = {at for _, columns in column_names.twins(header) if columns[2:] for at in columns}
    numbered = [p for p in named if not (p[0] in many and contents.is_on_scale(p[0]))]
    alike = [list(p) for p in combinations(texts[:_MOST_COMPARED], 2) if could_be_items(p)]
    is_plain = len(filled) == 3 and filled[2] not in texts and len(texts) != 1
    for readings in (
        [pair for pair in named if pair[0] in texts],
        [inputs] * (len(inputs) == 2),
        [pair for pair in alike if share_ids(pair)],
        [given] * (len(given) == 2 and could_be_items(given)),
        numbered,
        [[at, at] for at in texts if _names_pairs(contents, at)],
        [filled[:2]]
        * (is_plain and (bool(texts) or _is_edge_list(contents, filled[:2], filled[2]))),
    ):
        for is_likely in (lambda pair: contents.ids(pair[0]) <= known, share_ids):
            readings = list(filter(is_likely, readings)) or readings
        if readings:
            return readings
    return []


def _names_pairs(contents: Contents, at: int) -> bool:
    pattern = contents.request.layout.pairs or pair_pattern(contents.counts(at)) or ""
    return bool(pattern) and all(splits(pattern, cell) for cell in contents.counts(at))


def _is_edge_list(contents: Contents, pair: Sequence[int], third: int) -> bool:
    """Whether two columns of numbers pair off whole numbers, and no pair comes twice."""
    a, b = map(contents.ids, pair)
    cells = list(zip(*map(contents.table.column, pair), strict=True))
    is_whole = all(map(str.isdecimal, a | b))
    # Triplets are three columns of numbers too, in which the third is neither of the others.
    others = contents.table.column(third)
    is_third_item = contents.ids(third) <= a | b and not any(map(contains, cells, others))
    return (
        is_whole
        and not is_third_item
        and bool(a & b)
        and len(set(cells)) == len(cells) > _FEWEST_ITEMS
    )


def refuse_further_item(contents: Contents) -> None:
    """A file of triplets has two columns of items too, and a response that is no rating."""
    header, items = contents.header, contents.items
    alike = {
        at for _, columns in column_names.twins(header) if items[0] in columns for at in columns
    }
    alike |= {at for role in ("anchor", "odd") if (at := by_role(header, role)) is not None}
    if not (others := [at for at in contents.open if at in alike or not contents.is_numeric(at)]):
        return
    ids = set().union(*map(contents.ids, items))
    for at in others:
        own = contents.ids(at)
        is_twin = at in alike and by_role(header, "anchor") != at
        if not own or (2 * len(own & ids) < len(own) and not is_twin):
            continue
        cells = zip(contents.table.column(at), contents.questions, strict=True)
        thirds = sum(not is_gap(cell) and cell not in pair for cell, pair in cells)
        if 2 * thirds > len(contents.questions):
            raise InputError(
                f"{contents.table}: {contents.listed([*items, at])} all hold items, so these are "
                f"not ratings of pairs. If {contents.table.name(at)} played no part in the "
                f"question, add {option('ignore', contents.label(at))}."
            )


def worker_column(contents: Contents, further: Sequence[str] = ()) -> int | None:
    if "worker" in contents.request.layout.columns:
        return one(contents, "worker")
    keys = {at: short_key(contents.header[at]) for at in contents.open}
    for name in (*column_names.WORKERS, *further):
        if found := [at for at, key in keys.items() if key == name and contents.counts(at)]:
            if len({contents.header[at] for at in found}) < len(found):
                raise _several(contents, "worker", found)
            return found[0]
    return None


def flag_column(contents: Contents) -> int | None:
    """A column of true and false, such as `is_same`, if the kind takes one in place of ratings."""
    kind, given = contents.request.kind, contents.request.layout.columns
    role = kind.columns([*given, *map(str.lower, contents.header)])[-1]
    if not kind.rated or role == "rating" or "rating" in given:
        return None
    return one(contents, role) if role in given else by_role(contents.header, role)


def possible_workers(contents: Contents, taken: Sequence[int]) -> list[int]:
    """The columns that tell apart the rows of a repeated question, as a rater's name does."""
    rows, others = len(contents.table.rows), [at for at in contents.open if at not in taken]
    if not others or contents.question_count == rows:
        return []
    few = [at for at in others if 1 < len(contents.counts(at)) <= rows / 2]
    repeats = rows - contents.question_count
    found = [at for at in few if rows - contents.combinations(at) <= repeats / 2]
    return sorted(found, key=lambda at: (-contents.combinations(at), len(contents.counts(at))))


def rating_columns(contents: Contents, worker: int | None) -> list[int]:
    """The column of ratings, or several if each is a rater's."""
    header, layout = contents.header, contents.request.layout
    pool = [at for at in contents.open if at != worker]
    pool = [at for at in pool if column_names.is_submitted(header[at])] or pool
    wanted = layout.columns.get("rating")
    if wanted is not None:
        pool = contents.named(wanted)
        if len(pool) == 1 or (worker is None and set("*:,") & set(str(wanted))):
            return pool
    ranks = {at: rank for at in pool if (rank := rating_rank(header[at])) is not None}
    ranks = {at: rank for at, rank in ranks.items() if contents.counts(at)} or ranks
    spare = [at for at in pool if contents.could_be_ratings(at)]
    named = [at for at, rank in ranks.items() if contents.is_numeric(at) or rank < 2]
    if any(ranks[at] < 2 and contents.is_numeric(at) for at in named):
        named = list(filter(contents.is_numeric, named))
    named = [at for at in named if ranks[at] == 0] or named
    if worker is None and layout.shape != "long" and (raters := _raters(contents, named, spare)):
        return raters
    found = named or spare or [at for at in pool if column_names.is_submitted(header[at])]
    rivals = list(dict.fromkeys([*found, *spare]))
    # What is the same for a pair whoever rates it is a property of the pair, and no answer.
    if len(rivals) > 1 and worker is not None and contents.varies(worker):
        varying = list(filter(contents.varies, found))
        is_answer = any(ranks.get(at) in (0, 1) for at in found)
        found = varying or (found if is_answer else [*found, *filter(contents.varies, spare)])
    if len(found) == 1 or len({tuple(contents.table.column(at)) for at in found}) == 1:
        return found[:1]
    if found:
        wide = " If each is a rater's column, add --shape rater-columns." * (worker is None)
        raise _several(contents, "rating", found, wide * (len(spare) > 1))
    numeric = sorted(pool, key=lambda at: not contents.is_numeric(at))
    if not numeric:
        raise NoColumnError(contents.table, " has no column for the rating, beside the items.")
    raise NoColumnError(
        contents.table,
        f": cannot tell which column holds the rating, among "
        f"{contents.listed(numeric)}. Check the scale, or add --rating-column NAME.",
    )


def _raters(contents: Contents, named: list[int], spare: list[int]) -> list[int]:
    """Columns that are numbered as raters are, or whose mean stands beside them."""
    header, layout = contents.header, contents.request.layout
    # With no header, a column before the items is likelier to name the rater than to be one's.
    later = [at for at in contents.open if at > max(contents.items) or contents.is_headed]
    family = column_names.numbered_raters(header, later)
    if not contents.is_headed:
        family = list(filter(contents.is_numeric, family))
    loose = sorted(set(spare) - set(family))
    means = {at for at in loose if rating_rank(header[at]) is not None}
    others = [at for at in spare if at not in means]
    if layout.shape == "rater-columns":
        return others
    for raters in (family, others, others[1:], others[:-1]):
        beside = set(loose) - set(raters)
        if len(raters) > 1 and any(_is_mean(contents, at, raters) for at in beside):
            return raters
    if len(family) < 2 or set(spare).isdisjoint(family):
        return []
    if stated := [at for at in named if at not in family]:
        if len(family) == 2:
            return []  # Such as a measure of each item.
        span = option("rating-column", ",".join(map(contents.label, family)))
        raise _several(contents, "rating", stated, f" To read a column for each rater, add {span}.")
    return family if len(family) > 2 or set(spare) <= set(family) else []


def _is_mean(contents: Contents, at: int, raters: Sequence[int]) -> bool:
    values = np.ma.masked_invalid([contents.values(rater) for rater in raters])
    errors = abs(values.mean(axis=0).filled(np.nan) - contents.values(at))
    scale = contents.request.kind.scale
    span = scale.max - scale.min
    is_rounded = span >= 4 and all(map(str.isdecimal, contents.ids(at)))
    return bool(np.mean(errors <= max(0.01 * span, 0.5 * is_rounded)) >= 0.9)
