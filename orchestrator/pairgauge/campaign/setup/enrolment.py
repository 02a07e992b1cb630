"""Recording a campaign in the ledger, and applying later changes to its file."""

import hashlib
import secrets
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, select

from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.config.model import Config
from pairgauge.campaign.ledger import tables
from pairgauge.campaign.ledger.database import Ledger, upsert
from pairgauge.campaign.ledger.tables import CampaignState, campaigns
from pairgauge.campaign.platform import Reply
from pairgauge.campaign.records import budget, consent, features, intake, questions, queue
from pairgauge.campaign.records.aliases import ERASED_RATINGS, Aliases
from pairgauge.campaign.records.screening import is_catch
from pairgauge.campaign.setup.spec import CampaignSpec, file_digest
from pairgauge.errors import InputError
from pairgauge.features.features import Features
from pairgauge.inputs.sources import answer_files
from pairgauge.items import Item
from pairgauge.money import to_decimal
from pairgauge.text import escaped

# Answers already stored, or money already promised, depend on these.
FIXED = (
    "question.kind",
    "question.scale.min",
    "question.scale.max",
    "question.scale.high",
    "platform.kind",
    "pay.per_task",
    "pay.pairs_per_task",
    "pay.bonus",
)
EXTENDING = ("budget.", "target", "raters.max_tasks", "platform.invitations", "items")
START_AFRESH = "Undo the change, or start a new campaign with another name."


def enrol(ledger: Ledger, spec: CampaignSpec, folder: Path) -> Campaign:
    """Record the campaign or, if the ledger has it, bring it in line with the spec."""
    config = spec.config
    if known := Campaign.find(ledger, config.name):
        _amend(known, spec)
        return known.refreshed()
    made = spec.features.features(spec.items)  # A model may take minutes, so no lock is held.
    with ledger.write() as connection:
        insert = upsert(connection, campaigns).values(
            name=config.name,
            key=secrets.token_hex(16),
            config=config.model_dump(mode="json"),
            folder=str(folder.resolve()),
            state=CampaignState.NEW,
            budget=budget.money_limit(config),
            created_at=time.time(),
            ratings_digest=_ratings_digest(spec),
        )
        new = connection.execute(insert.on_conflict_do_nothing().returning(campaigns)).first()
        if new is not None:
            campaign = Campaign(ledger, new.id, new.key, new.revision, config, Path(new.folder))
            _add_items(connection, campaign, spec, spec.stored_items, first_position=0)
            features.replace(connection, campaign, made)
            _note_terms(connection, campaign, spec)
            _add_ratings(connection, campaign, spec)
            return campaign
    return enrol(ledger, spec, folder)  # Another process has just recorded it.


def differences(campaign: Campaign, spec: CampaignSpec) -> list[str]:
    """What `enrol` would change, in words. Raises InputError if that would corrupt the run."""
    spec, found = _without_erased(campaign, spec), []
    # Settings that the platform refused at the start must be open to correction.
    started = campaign.peek().state != CampaignState.NEW
    platform_keys = spec.platform.Options.FIXED if started else ()
    before, after = _settings(campaign.config, spec), _settings(spec.config, spec)
    for name, old, new in _changed(before, after):
        change = f"{name}: {_show(old)} -> {_show(new)}"
        if (
            name in FIXED
            or name.startswith("layout")
            or name in {f"platform.{key}" for key in platform_keys}
        ):
            raise InputError(
                f"The campaign has started, so this cannot change: {change}. {START_AFRESH}"
            )
        found.append(change)
    if started and campaign.config.platform.kind == spec.config.platform.kind:
        options = spec.platform.Options
        options.of(spec.config.platform).check_change(options.of(campaign.config.platform))
    with campaign.ledger.read() as connection:
        if campaign.row(connection).ratings_digest not in (ERASED_RATINGS, _ratings_digest(spec)):
            raise InputError(f"The campaign started from other ratings than these. {START_AFRESH}")
        _check_limits(connection, campaign, spec)
    if added := _added_items(campaign, spec):
        found.append(f"items: {len(added)} added")
    elif spec.features.replaces(features.read(campaign), campaign.items):
        found.append("features: other values")
    return found


def extends(changes: Sequence[str]) -> bool:
    """Whether these differences give a finished campaign a reason to go on."""
    return any(change.startswith(EXTENDING) for change in changes)


def _without_erased(campaign: Campaign, spec: CampaignSpec) -> CampaignSpec:
    config = Aliases.peek(campaign).mask_config(spec.config)
    return spec if config is spec.config else replace(spec, config=config)


def _amend(campaign: Campaign, spec: CampaignSpec) -> None:
    spec = _without_erased(campaign, spec)
    changes, added = differences(campaign, spec), _added_items(campaign, spec)
    if not changes and spec.config == campaign.config:
        return
    made = _features(campaign, spec, added)
    with campaign.write() as connection:
        row = campaign.row(connection)
        if row.revision != campaign.revision:
            raise InputError("Someone else changed the campaign just now. Try again.")
        _check_limits(connection, campaign, spec)
        consent.keep_wording(connection, campaign, campaign.config)  # Open HITs still show it.
        campaign.update(
            connection,
            config=spec.config.model_dump(mode="json"),
            budget=budget.money_limit(spec.config),
            revision=row.revision + 1,
        )
        _add_items(connection, campaign, spec, added, first_position=len(campaign.items))
        features.replace(connection, campaign, made)
        if added:
            questions.clear(connection, campaign)  # An offline plan would never reach them.
        _note_terms(connection, campaign, spec)
        for change in changes:
            campaign.record_change(connection, change)
        queue.retry(connection, campaign)
        queue.wake(connection, campaign, "plan")


def _features(campaign: Campaign, spec: CampaignSpec, added: Sequence[Item]) -> Features | None:
    """In the ledger's order, from the spec's items, whose pictures are still files."""
    by_id = {item.id: item for item in spec.items}
    ordered = [by_id[item.id] for item in (*campaign.items, *added)]
    return spec.features.features(ordered, features.read(campaign))


def _note_terms(connection: Connection, campaign: Campaign, spec: CampaignSpec) -> None:
    """What `status` shows of the platform's terms, so that it need not load the platform."""
    campaign.update(connection, currency=spec.terms.currency)
    if spec.terms.simulated:
        campaign.update(connection, simulated=True)


def _check_limits(connection: Connection, campaign: Campaign, spec: CampaignSpec) -> None:
    row, config = campaign.row(connection), spec.config
    money, committed = budget.money_limit(config), row.spent + row.reserved
    if money is not None and money != row.budget and money < committed:
        raise InputError(
            f"budget.money cannot go below {to_decimal(committed)}, which is spent or reserved "
            "already. `pairgauge pause` frees what nobody has started."
        )
    bought = row.places * config.pay.pairs_per_task
    lowered = config.budget.answers != campaign.config.budget.answers
    if lowered and config.budget.answers is not None and config.budget.answers < bought:
        raise InputError(f"budget.answers cannot go below {bought}, which are bought or on offer.")


def _settings(config: Config, spec: CampaignSpec) -> dict[str, Any]:
    """With the platform's keys typed, so that a fee of 42.80 equals one of 42.8."""
    if config.platform.kind != spec.config.platform.kind:
        return config.model_dump()
    return config.model_dump() | {
        "platform": spec.platform.Options.of(config.platform).model_dump()
    }


def _changed(old: Any, new: Any, name: str = "") -> Iterator[tuple[str, Any, Any]]:
    if isinstance(old, dict) and isinstance(new, dict):
        # The kind comes first, because it explains every other difference in its section.
        for key in sorted({**old, **new}, key=lambda key: key != "kind"):
            yield from _changed(old.get(key), new.get(key), f"{name}.{key}".lstrip("."))
    elif old != new and not (isinstance(old, Path) and isinstance(new, Path)):
        yield name, old, new


def _show(value: Any) -> str:
    text = "none" if value is None else f"{value:g}" if isinstance(value, float) else str(value)
    return escaped(text if len(text) <= 100 else f"{text[:100]}...")


def _added_items(campaign: Campaign, spec: CampaignSpec) -> list[Item]:
    now = {item.id: item for item in spec.stored_items}
    for old in campaign.items:
        new = now.pop(old.id, None)
        if new is None:
            problem = f"the item {old.id!r} is gone"
        elif new != old:
            problem = _alteration(old, new)
        else:
            continue
        raise InputError(
            f"{spec.config.items}: {problem}. Once a campaign has started, items can only be "
            f"added. {START_AFRESH}"
        )
    return list(now.values())


def _alteration(old: Item, new: Item) -> str:
    before, after = ({**asdict(item), "fields": dict(item.fields)} for item in (old, new))
    for name, was, value in _changed(before, after):
        part = name.removeprefix("fields.")
        return f"the {part} of item {old.id!r} was {_show(was)!r} and is {_show(value)!r}"
    return f"the columns of item {old.id!r} are in another order"


def _add_items(
    connection: Connection,
    campaign: Campaign,
    spec: CampaignSpec,
    new: Sequence[Item],
    first_position: int,
) -> None:
    if not new:
        return
    rows = [{"position": n, "item": asdict(item)} for n, item in enumerate(new, first_position)]
    connection.execute(tables.items.insert().values(campaign_id=campaign.id), rows)
    stored = set(connection.scalars(select(tables.media.c.name).filter_by(campaign_id=campaign.id)))
    for name, path in {name: path for path, name in spec.media.items()}.items():
        if name not in stored:
            if path == name:
                raise InputError(f"The media of {spec.config.items} is gone. Put it back.")
            row = {"campaign_id": campaign.id, "name": name, "content": Path(path).read_bytes()}
            connection.execute(tables.media.insert(), row)


def _add_ratings(connection: Connection, campaign: Campaign, spec: CampaignSpec) -> None:
    if spec.ratings is None:
        return
    rows, kind = spec.ratings.rows, spec.config.kind
    raters = intake.register_raters(connection, campaign, (row[0] for row in rows), imported=True)
    position = {item.id: number for number, item in enumerate(spec.items)}
    answers = []
    for worker, *told in rows:
        items = tuple(position[item_id] for item_id in told[: kind.size])
        if not is_catch(items):
            reply = Reply(items, *told[kind.size :])
            answers.append(intake.answer_row(kind, reply) | {"rater_id": raters[worker]})
    intake.add_answers(connection, campaign, answers)


def _ratings_digest(spec: CampaignSpec) -> str | None:
    if (path := spec.config.ratings) is None:
        return None
    if not path.is_dir():
        return file_digest(path)
    digests = [(stem, file_digest(file)) for stem, file in answer_files([path]).items()]
    return hashlib.sha256(repr(digests).encode()).hexdigest()
