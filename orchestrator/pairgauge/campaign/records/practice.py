"""The questions that a rater tries before the ones that count."""

import random
from collections.abc import Sequence

from pairgauge.campaign.config.model import Config
from pairgauge.errors import InputError, suggestion
from pairgauge.items import Item
from pairgauge.questions.base import Key


def practice_keys(config: Config, items: Sequence[Item]) -> list[Key]:
    """The same for every rater. Those that name an item outside `items` are left out."""
    wanted, kind = config.question.practice, config.kind
    if isinstance(wanted, int):
        return kind.at_random(len(items), wanted, set(), random.Random(f"{config.seed} practice"))
    position = {item.id: number for number, item in enumerate(items)}
    known = [ids for ids in wanted if position.keys() >= set(ids)]
    return [kind.key([position[item_id] for item_id in ids]) for ids in known]


def check_practice(config: Config, items: Sequence[Item]) -> None:
    """Refuse a listed question that could not be shown."""
    if isinstance(wanted := config.question.practice, int):
        return
    known, size = {item.id for item in items}, config.kind.size
    for number, ids in enumerate(wanted, 1):
        where = f"question.practice, entry {number}"
        if len(ids) != size:
            raise InputError(f"{where}: give the ids of {size} items.")
        for name in ids:
            if name not in known:
                hint = suggestion(name, known)
                raise InputError(f"{where}: {config.items} has no item {name!r}.{hint}")
