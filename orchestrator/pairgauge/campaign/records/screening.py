"""Gold pairs, identical items and repeats: putting them on a page, and marking the answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sqlalchemy import Connection, case, func, select

from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.config.model import Config
from pairgauge.campaign.ledger.participation import Role
from pairgauge.campaign.ledger.standings import checks
from pairgauge.campaign.ledger.tables import answers, raters
from pairgauge.errors import InputError, suggestion
from pairgauge.items import Item
from pairgauge.questions.base import Key
from pairgauge.raters.correctness import agrees

AnswerRow = dict[str, Any]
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
            "pairs, which leaves too few ordinary ones. Ask for fewer, or raise pay.pairs_per_task."
        )
    if len(gold_pairs(config, items)) < len(screening.gold):
        raise InputError("raters.screening.gold has the same pair twice. Keep one of them.")


def gold_pairs(config: Config, items: Sequence[Item]) -> dict[Key, float]:
    if not (listed := config.raters.screening.gold):
        return {}
    position = {item.id: number for number, item in enumerate(items)}
    found: dict[Key, float] = {}
    for number, gold in enumerate(listed, 1):
        where = f"raters.screening.gold, pair {number}"
        for name in (gold.a, gold.b):
            if name not in position:
                hint = suggestion(name, position)
                raise InputError(f"{where}: {config.items} has no item {name!r}.{hint}")
        if gold.a == gold.b:
            raise InputError(f"{where}: a and b are the same. Use identical_per_task for that.")
        first, second = sorted((position[gold.a], position[gold.b]))
        try:
            found[first, second] = config.kind.scale.centre(gold.rating)
        except InputError as error:
            raise InputError(f"{where}: {error}") from None
    return found


def screened(campaign: Campaign, pages: list[list[Key]], seen: set[Key]) -> list[list[Key]]:
    """The pages with their checks. Gold pairs that the rater has not `seen` come first."""
    config, screening = campaign.config, campaign.config.raters.screening
    if not screening.per_task:
        return pages
    gold = list(gold_pairs(config, campaign.items))

    def with_checks(page: list[Key]) -> list[Key]:
        rng = np.random.default_rng([config.seed, len(seen), *np.ravel(page)])
        shuffled = [gold[number] for number in rng.permutation(len(gold))]
        unseen_first = sorted(shuffled, key=lambda pair: (pair in page, pair in seen))
        items = rng.integers(len(campaign.items), size=screening.identical_per_task).tolist()
        # A repeated pair opens the page and closes it, so that it is not answered from memory.
        repeated, rest = page[: screening.repeats_per_task], page[screening.repeats_per_task :]
        rest += unseen_first[: screening.golds_per_task] + [(item, item) for item in items]
        return [*repeated, *(rest[number] for number in rng.permutation(len(rest))), *repeated]

    return [with_checks(page) if page else page for page in pages]


def without_checks(campaign: Campaign, page: Sequence[Sequence[int]]) -> list[Key]:
    """The questions of a page that are about the distances."""
    pairs = [tuple(key) for key in page if key[0] != key[1]]
    return (
        list(dict.fromkeys(pairs)) if campaign.config.raters.screening.repeats_per_task else pairs
    )


def mark(connection: Connection, campaign: Campaign, rows: Sequence[AnswerRow]) -> list[Mark]:
    """Record the checks among these answers, and give a mark for each answer.

    A rater's first answer to a gold pair is an ordinary rating as well, so the pair is not lost.
    """
    config, scale = campaign.config, campaign.config.kind.scale
    gold = gold_pairs(config, campaign.items)
    golds_seen = _golds_seen(connection, campaign, rows) if gold else set()
    earlier: dict[tuple[int, Key], float] = {}
    ordinary, marks, marked = Mark(), [], []
    role: Role
    for row in rows:
        pair, counted = (row["a"], row["b"]), False
        on_page, by_rater = (row["submission_id"], pair), (row["rater_id"], pair)
        if row["a"] == row["b"]:
            role, right = "identical", scale.min if scale.high == "different" else scale.max
        elif pair in gold:
            role, right, counted = "gold", gold[pair], by_rater not in golds_seen
            golds_seen.add(by_rater)
        elif config.raters.screening.repeats_per_task and on_page in earlier:
            role, right = "repeat", earlier[on_page]
        else:
            marks.append(ordinary)
            earlier[on_page] = row["rating"]
            continue
        passed = bool(agrees(*scale.distances(np.array([row["rating"], right]))))
        kept = {name: row[name] for name in ("submission_id", "rater_id", "a", "b", "rating")}
        marked.append({**kept, "kind": role, "passed": passed})
        marks.append(Mark(role, counted, passed))
    if marked:
        connection.execute(checks.insert().values(campaign_id=campaign.id), marked)
    return marks


def _golds_seen(
    connection: Connection, campaign: Campaign, rows: Sequence[AnswerRow]
) -> set[tuple[int, Key]]:
    theirs = checks.c.rater_id.in_({row["rater_id"] for row in rows})
    query = select(*checks.c["rater_id", "a", "b"]).filter_by(campaign_id=campaign.id, kind="gold")
    return {(rater, (a, b)) for rater, a, b in connection.execute(query.where(theirs))}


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
