"""Gold questions, identical items and repeats: putting them on a page, and marking the answers."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from sqlalchemy import Connection, case, func, select

from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.config.model import Config
from pairgauge.campaign.ledger.participation import Role
from pairgauge.campaign.ledger.standings import checks
from pairgauge.campaign.ledger.tables import ITEM_COLUMNS, answers, raters
from pairgauge.errors import InputError, suggestion
from pairgauge.items import Item
from pairgauge.questions.base import Key, QuestionKind
from pairgauge.raters.correctness import agrees

AnswerRow = dict[str, Any]
Given = tuple[tuple[int, ...], float | None]
"""An answer's items, and the centre of its rating if it has one."""
PASSED = func.sum(case((checks.c.passed, 1), else_=0))


@dataclass(frozen=True)
class Mark:
    """What an answer was for."""

    role: Role | None = "ordinary"
    counted: bool = True
    """Whether it counts for the distances."""
    passed: bool | None = None


def ordinary_per_task(config: Config) -> int:
    return config.pay.pairs_per_task - config.raters.screening.per_task


def check_screening(config: Config, items: Sequence[Item]) -> None:
    """Refuse settings that could not be put on a page."""
    screening = config.raters.screening
    if ordinary_per_task(config) < max(1, screening.repeats_per_task):
        raise InputError(
            f"raters.screening takes {screening.per_task} of a task's {config.pay.pairs_per_task} "
            f"{config.kind.noun}s, which leaves too few ordinary ones. Ask for fewer, or raise "
            "pay.pairs_per_task."
        )
    if len(gold_answers(config, items)) < len(screening.gold):
        noun = config.kind.noun
        raise InputError(f"raters.screening.gold has the same {noun} twice. Keep one of them.")


def gold_answers(config: Config, items: Sequence[Item]) -> dict[Key, Given]:
    if not (listed := config.raters.screening.gold):
        return {}
    kind, position = config.kind, {item.id: number for number, item in enumerate(items)}
    wanted = [*kind.item_columns, *["rating"] * kind.rated]
    found: dict[Key, Given] = {}
    for number, gold in enumerate(listed, 1):
        where = f"raters.screening.gold, {kind.noun} {number}"
        if (given := gold.model_dump(exclude_none=True)).keys() != set(wanted):
            raise InputError(f"{where}: give the keys {', '.join(wanted)}, and no others.")
        names = [given[column] for column in kind.item_columns]
        for name in names:
            if name not in position:
                hint = suggestion(name, position)
                raise InputError(f"{where}: {config.items} has no item {name!r}.{hint}")
        if is_catch(names):
            raise InputError(f"{where}: two items are the same. Use identical_per_task for that.")
        try:
            rating = None if gold.rating is None else kind.scale.centre(gold.rating)
        except InputError as error:
            raise InputError(f"{where}: {error}") from None
        at = tuple(position[name] for name in names)
        found[kind.key(at)] = at, rating
    return found


def is_catch(items: Sequence[Hashable]) -> bool:
    """Whether a question has an item beside itself."""
    return len(set(items)) < len(items)


def screened(campaign: Campaign, pages: list[list[Key]], seen: set[Key]) -> list[list[Key]]:
    """The pages with their checks. Gold questions that the rater has not `seen` come first."""
    config, screening = campaign.config, campaign.config.raters.screening
    if not screening.per_task:
        return pages
    gold, kind = list(gold_answers(config, campaign.items)), config.kind

    def catch(rng: np.random.Generator) -> Key:
        twice, *third = rng.choice(len(campaign.items), kind.size - 1, replace=False).tolist()
        return kind.key([twice, twice, *third])

    def with_checks(page: list[Key]) -> list[Key]:
        rng = np.random.default_rng([config.seed, len(seen), *np.ravel(page)])
        shuffled = [gold[number] for number in rng.permutation(len(gold))]
        unseen_first = sorted(shuffled, key=lambda key: (key in page, key in seen))
        catches = [catch(rng) for _ in range(screening.identical_per_task)]
        # A repeat opens the page and closes it, so that it is not answered from memory.
        repeated, rest = page[: screening.repeats_per_task], page[screening.repeats_per_task :]
        rest += unseen_first[: screening.golds_per_task] + catches
        return [*repeated, *(rest[number] for number in rng.permutation(len(rest))), *repeated]

    return [with_checks(page) if page else page for page in pages]


def without_checks(campaign: Campaign, page: Sequence[Sequence[int]]) -> list[Key]:
    """The questions of a page that are about the distances."""
    keys = [tuple(key) for key in page if not is_catch(key)]
    return list(dict.fromkeys(keys)) if campaign.config.raters.screening.repeats_per_task else keys


def mark(connection: Connection, campaign: Campaign, rows: Sequence[AnswerRow]) -> list[Mark]:
    """Record the checks among these answers, and give a mark for each answer.

    A rater's first answer to a gold question is an ordinary one as well, so that it is not lost.
    """
    config, kind = campaign.config, campaign.config.kind
    gold, columns = gold_answers(config, campaign.items), ITEM_COLUMNS[: kind.size]
    golds_seen = _golds_seen(connection, campaign, rows) if gold else set()
    earlier: dict[tuple[int, Key], Given] = {}
    ordinary, marks, marked = Mark(), [], []
    role: Role
    for row in rows:
        items = tuple(row[column] for column in columns)
        key, counted = kind.key(items), False
        on_page, by_rater = (row["submission_id"], key), (row["rater_id"], key)
        if is_catch(key):
            role, right = "identical", _plain_answer(kind, key)
        elif key in gold:
            role, right, counted = "gold", gold[key], by_rater not in golds_seen
            golds_seen.add(by_rater)
        elif config.raters.screening.repeats_per_task and on_page in earlier:
            role, right = "repeat", earlier[on_page]
        else:
            marks.append(ordinary)
            earlier[on_page] = items, row["rating"]
            continue
        passed = _agree(kind, (items, row["rating"]), right)
        kept = {name: row[name] for name in ("submission_id", "rater_id", *columns, "rating")}
        marked.append({**kept, "kind": role, "passed": passed})
        marks.append(Mark(role, counted, passed))
    if marked:
        connection.execute(checks.insert().values(campaign_id=campaign.id), marked)
    return marks


def _plain_answer(kind: QuestionKind, key: Key) -> Given:
    """That of somebody who sees only which items are the same."""
    return cast(Given, kind.simulate(key, lambda a, b: (float(a != b), None)))


def _agree(kind: QuestionKind, one: Given, other: Given) -> bool:
    """Ratings agree if they are close, and choices if the same item is chosen."""
    if kind.rated:
        return bool(agrees(*kind.scale.distances(np.array([one[1], other[1]]))))
    return one[0][kind.anchors] == other[0][kind.anchors]


def _golds_seen(
    connection: Connection, campaign: Campaign, rows: Sequence[AnswerRow]
) -> set[tuple[int, Key]]:
    kind, theirs = campaign.config.kind, checks.c.rater_id.in_({row["rater_id"] for row in rows})
    query = select(*checks.c["rater_id", *ITEM_COLUMNS[: kind.size]]).where(theirs)
    found = connection.execute(query.filter_by(campaign_id=campaign.id, kind="gold"))
    return {(rater, kind.key(items)) for rater, *items in found}


def results(campaign: Campaign, up_to_answer: int | None = None) -> dict[str, tuple[int, int]]:
    """Checks passed and asked, by pseudonym, in the work that had arrived with that answer."""
    query = (
        select(raters.c.pseudonym, PASSED, func.count())
        .select_from(checks.join(raters))
        .where(checks.c.campaign_id == campaign.id)
        .group_by(raters.c.pseudonym)
    )
    with campaign.ledger.read() as connection:
        if connection.execute(query.limit(1)).first() is None:
            return {}
        if up_to_answer is not None:
            arrived = select(answers.c.submission_id).filter_by(campaign_id=campaign.id)
            query = query.where(
                checks.c.submission_id.in_(arrived.where(answers.c.id <= up_to_answer))
            )
        return {name: (int(passed), asked) for name, passed, asked in connection.execute(query)}
