"""Which columns hold the items, the answer and the rater: as named, or by the one reading."""

from collections.abc import Sequence
from itertools import combinations
from math import isnan
from operator import eq
from statistics import fmean

from pairgauge.errors import InputError
from pairgauge.inputs import column_names
from pairgauge.inputs.cells import number_or_nan
from pairgauge.inputs.column_names import Rank, by_role, rating_rank, short_key
from pairgauge.inputs.contents import Contents, NoColumnError
from pairgauge.inputs.layout import option
from pairgauge.inputs.pair_names import pair_pattern, splits

FOR_CHOICES = "For choices among three items, give --kind triplet or --kind odd-one-out."
_FEWEST_ITEMS = 3
_MOST_COMPARED = 200
_ROUNDING = 0.051


def one(contents: Contents, role: str) -> int:
    """The column that the user named for a role."""
    found = contents.named(contents.request.layout.columns[role])
    filled = [at for at in found if contents.counts(at)] or found[:1]
    if len(filled) > 1:
        raise several(contents, role, filled)
    return filled[0]


def several(contents: Contents, role: str, columns: Sequence[int], more: str = "") -> InputError:
    names = {contents.header[at] for at in columns}
    problem = f"{contents.listed(columns)} could each hold the {role}"
    if len(names) == 1:
        problem = f"there are two columns named {names.pop()!r}"
    choices = [option(f"{role}-column", contents.label(at)) for at in columns[:3]]
    return InputError(f"{contents.table}: {problem}. Add {' or '.join(choices)}.{more}")


def item_columns(contents: Contents) -> list[int]:
    """The columns of the two items."""
    kind, given = contents.request.kind, contents.request.layout.columns
    roles = kind.item_columns
    found = {role: one(contents, role) for role in roles if role in given}
    if len(found) == len(roles):
        return list(found.values())
    readings = [pair for pair in _pairs(contents) if set(found.values()) <= set(pair)]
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
        remedy = f"Three hold items. {FOR_CHOICES} Otherwise: {remedy}"
    elif len(contents.header) == _FEWEST_ITEMS and not contents.is_headed:
        remedy += f" {FOR_CHOICES}"
    raise NoColumnError(
        contents.table,
        f": cannot tell which columns hold {what}, among {contents.listed()}. {remedy}",
    )


def _pairs(contents: Contents) -> list[list[int]]:
    """The columns with the usual names, or else any two that could hold the items."""
    header, worker = contents.header, worker_column(contents)
    filled = [at for at in contents.open if contents.counts(at) and at != worker]
    twins = [twin for twin in column_names.twins(header) if set(twin[1][:2]) <= set(filled)]

    def has_ids(pair: Sequence[int]) -> bool:
        cells = contents.ids(pair[0]) | contents.ids(pair[1])
        # One cell may list the items of many questions.
        return len(cells) + sum(map(min(cells).count, ",|")) >= _FEWEST_ITEMS

    def share_ids(pair: Sequence[int]) -> bool:
        a, b = map(contents.ids, pair)
        fewest = min(len(a), len(b))
        if fewest < 2 or len(a & b) < (1 if list(pair) == texts else fewest / 2):
            return False
        cells = [both for both in zip(*map(contents.table.column, pair), strict=True) if all(both)]
        return 3 * sum(eq(*both) for both in cells) <= len(cells)

    usual = [columns[:2] for rank, columns in twins if rank < column_names.UNUSUAL]
    if best := next(filter(has_ids, usual), None):
        return [best]
    texts = [at for at in filled if not contents.is_numeric(at)]
    inputs = [at for at in filled if column_names.is_given(header[at])]
    inputs = inputs if len(inputs) == 2 else [at for at in inputs if at in texts]
    marked = [inputs] * (len(inputs) == 2)
    found = [list(pair) for pair in combinations(texts[:_MOST_COMPARED], 2) if share_ids(pair)]
    for _, (a, b, *more) in twins:
        # Numbers under Q1 and Q2 may be ids only if no third is like them.
        are_ids = a in texts or (not more and (len(texts) < 2 or share_ids([a, b])))
        found += [[a, b]] * (are_ids and rating_rank(header[a]) is None)
    found = list(filter(has_ids, {frozenset(pair): pair for pair in marked + found}.values()))
    if not any(pair[0] in texts for pair in found):
        found += [[at, at] for at in texts if _names_pairs(contents, at)]
    known = set(contents.request.item_ids or ())
    return [p for p in found if contents.ids(p[0]) <= known] or found or usual[:1] or marked


def _names_pairs(contents: Contents, at: int) -> bool:
    pattern = contents.request.layout.pairs or pair_pattern(contents.counts(at)) or ""
    return bool(pattern) and all(splits(pattern, cell) for cell in contents.counts(at))


def _remedy(contents: Contents, missing: Sequence[str]) -> str:
    """For a table in which nothing looks like items."""
    roles, width = contents.request.kind.columns(), len(contents.header)
    ratings = sum(map(contents.could_be_ratings, contents.open))
    remedy = "Add " + " ".join(f"--{role}-column NAME" for role in missing)
    if not contents.is_headed:
        usual = enumerate(roles[-width:], 1)
        remedy = "Give their positions, as with " + " ".join(f"--{r}-column {n}" for n, r in usual)
    if len(missing) != 2 or ratings < _FEWEST_ITEMS:
        return f"{remedy}."
    if contents.is_headed:
        remedy += (
            ". If there is a column for each pair, rename each to hold both ids, as in "
            "'oak vs elm', or say with --pairs how the names hold them"
        )
    if ratings == len(contents.table.rows):
        return f"{remedy}. If this is a matrix, though not symmetric, add --shape matrix."
    is_stack = len(contents.table.rows) % ratings == 0 and not contents.is_headed
    return f"{remedy}." + " Matrices one below another must each be a file." * is_stack


def worker_column(contents: Contents, further: Sequence[str] = ()) -> int | None:
    if "worker" in contents.request.layout.columns:
        return one(contents, "worker")
    keys = {at: short_key(contents.header[at]) for at in contents.open}
    for name in (*column_names.WORKERS, *further):
        if found := [at for at, key in keys.items() if key == name and contents.counts(at)]:
            if len({contents.header[at] for at in found}) < len(found):
                raise several(contents, "worker", found)
            return found[0]
    return None


def flag_column(contents: Contents) -> int | None:
    """A column of true and false, such as `is_same`, if the kind takes one in place of ratings."""
    kind, given = contents.request.kind, contents.request.layout.columns
    role = kind.columns([*given, *map(str.lower, contents.header)])[-1]
    if role == "rating" or "rating" in given:
        return None
    return one(contents, role) if role in given else by_role(contents.header, role)


def rating_columns(contents: Contents, worker: int | None, is_one_raters: bool) -> list[int]:
    """The column of ratings, or several if each is a rater's."""
    header, layout = contents.header, contents.request.layout
    if (wanted := layout.columns.get("rating")) is not None:
        is_wide = worker is None and set("*:,") & set(str(wanted))
        return contents.named(wanted) if is_wide else [one(contents, "rating")]
    pool = [at for at in contents.open if at != worker]
    submitted = [at for at in pool if column_names.is_submitted(header[at])]
    pool = submitted or pool
    on_scale = list(filter(contents.could_be_ratings, pool))
    ranks = {at: rank for at in pool if (rank := rating_rank(header[at])) is not None}
    ranks = {at: rank for at, rank in ranks.items() if contents.counts(at)} or ranks
    may_be_wide = worker is None and layout.shape != "long" and len(on_scale) > 1
    family = column_names.numbered_raters(header, pool) * (may_be_wide and contents.is_headed)
    raters = [at for at in on_scale if not column_names.is_mean(header[at])]
    is_stated = layout.shape == "rater-columns"
    if may_be_wide and len(raters) > 1 and (is_stated or set(raters) <= set(family)):
        return sorted({*family, *raters})
    # An answer may be in words, unless another is in numbers.
    answers = [at for at, rank in ranks.items() if rank <= Rank.ANSWER]
    worded = [] if any(map(contents.is_numeric, answers)) else answers
    named = [at for at in ranks if contents.is_numeric(at) or at in worded] or list(ranks)
    rivals = list(dict.fromkeys(named + on_scale)) or submitted
    if not rivals:
        numeric = contents.listed(sorted(pool, key=lambda at: not contents.is_numeric(at)))
        problem = f": cannot tell which column holds the rating, among {numeric}. "
        problem += "Check the scale, or add --rating-column NAME."
        raise NoColumnError(contents.table, problem if pool else " has no column for the rating.")
    if all(contents.table.column(at) == contents.table.column(rivals[0]) for at in rivals[1:]):
        return rivals[:1]
    has_raters = worker is not None or is_one_raters or len(on_scale) > len(raters) > 1
    best = _likeliest(contents, rivals, {at: ranks[at] for at in named}, has_raters)
    is_summary = may_be_wide and len(best) == 1 and _is_mean_of_rest(contents, best[0], on_scale)
    if len(best) == 1 and len(family) < _FEWEST_ITEMS and not is_summary:
        return best
    unnamed = [at for at in raters if at in family or at not in ranks]
    span = ",".join(map(contents.label, unnamed if unnamed[1:] else raters))
    wide = f" For a column for each rater, list just those: {option('rating-column', span)}."
    if ids := [at for at in rivals if at not in ranks and _numbers_raters(contents, at)]:
        label = contents.label(ids[0])
        wide = f" If column {label} names raters, add {option('worker-column', label)}."
    raise several(contents, "rating", rivals, wide * (may_be_wide and not is_one_raters))


def _numbers_raters(contents: Contents, at: int) -> bool:
    """Whether pairs repeat, but never with the same value in the column."""
    answers = set(zip(contents.questions, contents.table.column(at), strict=True))
    return contents.is_repeated and len(answers) == len(contents.questions)


def _is_mean_of_rest(contents: Contents, at: int, columns: Sequence[int]) -> bool:
    """Whether the other columns are raters', whatever their names. The first rows tell."""
    rest = [contents.table.column(other)[:_MOST_COMPARED] for other in columns if other != at]
    matches = []
    for cell, *cells in zip(contents.table.column(at), *rest, strict=False):
        if len(numbers := [n for n in map(number_or_nan, cells) if not isnan(n)]) > 1:
            matches.append(abs(fmean(numbers) - number_or_nan(cell)) <= _ROUNDING)
    return 2 * sum(matches) > len(matches)


def _likeliest(
    contents: Contents, rivals: list[int], ranks: dict[int, Rank], has_raters: bool
) -> list[int]:
    """Names alone mislead: a condition may be called `distance`, and the answer anything."""
    if [short_key(contents.header[at]) for at in ranks] == ["rating"]:
        return list(ranks)
    if not (ranks or has_raters) and any(_numbers_raters(contents, at) for at in rivals):
        return rivals
    # What is the same for a pair whoever rates it is a property of the pair, and no answer.
    live = [at for at in rivals if len(contents.counts(at)) > 1]
    live = [at for at in live if contents.varies(at) or not contents.is_repeated] or rivals
    best = [at for at in live if at in ranks or not ranks]
    if Rank.SURE in map(ranks.get, best):
        best = [at for at in best if ranks[at] <= Rank.ANSWER]
    if len(best) != 1 or best == live or not has_raters or ranks[best[0]] <= Rank.ANSWER:
        return best
    return best if ranks[best[0]] == Rank.QUANTITY and contents.varies(best[0]) else rivals
