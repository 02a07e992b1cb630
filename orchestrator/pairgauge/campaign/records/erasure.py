"""Removing a person from the ledger for good. What they earned stays, under an alias."""

from collections.abc import Sequence
from dataclasses import dataclass
from secrets import token_urlsafe

from sqlalchemy import ColumnElement, Connection, Table, func, select

from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.ledger.database import upsert
from pairgauge.campaign.ledger.participation import consents, erasures
from pairgauge.campaign.ledger.platforms import prolific_state
from pairgauge.campaign.ledger.standings import sibling_scores, standings
from pairgauge.campaign.ledger.tables import (
    UNSENT,
    PaymentState,
    answers,
    campaigns,
    changes,
    payments,
    raters,
    steps,
    submissions,
)
from pairgauge.campaign.ledger.visits import WAITING, VisitState, visits
from pairgauge.campaign.records import payroll, people, queue
from pairgauge.campaign.records.aliases import ERASED_RATINGS, ERASED_WORK, Aliases, invited
from pairgauge.campaign.records.people import Person
from pairgauge.campaign.records.withdrawal import remove_answers

_INVITATIONS = "platform.invitations"


@dataclass(frozen=True)
class Holdings:
    """What the ledger has of a person. Amounts are cents."""

    answers: int
    owed: int
    """For the user to hand over."""
    unsettled: int
    """For work that is in, which the steps have yet to pay or to list as owed."""
    late: int
    """For late work that waits for room in the budget."""
    at_work: bool


def holdings(connection: Connection, campaign: Campaign, person: Person) -> Holdings:
    rater_ids, pay = [rater.id for rater in person.raters], campaign.config.pay
    theirs = visits.c.person == person.id

    def total(*states: PaymentState) -> int:
        query = select(func.sum(payments.c.amount)).join(submissions)
        query = query.where(submissions.c.rater_id.in_(rater_ids), payments.c.state.in_(states))
        return int(connection.scalar(query) or 0)

    def earned(*where: ColumnElement[bool]) -> int:
        tasks = campaign.count(connection, visits, theirs, *where)
        return tasks * (pay.reward_cents + pay.bonus_cents)

    collected = select(submissions.c.external_id).where(submissions.c.rater_id.in_(rater_ids))
    uncollected = (visits.c.state == VisitState.SUBMITTED) & visits.c.external_id.not_in(collected)
    return Holdings(
        answers=campaign.count(connection, answers, answers.c.rater_id.in_(rater_ids)),
        owed=total(PaymentState.OWED),
        unsettled=total(*UNSENT) + earned(uncollected),
        late=earned(WAITING),
        at_work=campaign.count(connection, visits, theirs, visits.c.state == VisitState.OPEN) > 0,
    )


def erase(campaign: Campaign, ids: Sequence[str]) -> list[Person]:
    """Erase the people with these ids, all or none. Gives them under their aliases. Safe to repeat.

    The database keeps what was deleted in its files until `Ledger.purge`.
    """
    with campaign.write() as connection:
        before, aliases = people.everyone(connection, campaign), Aliases.read(connection, campaign)
        for name in ids:
            if name not in aliases:
                _erase(connection, campaign, before[name], aliases.new_alias(name))
        after, aliases = people.everyone(connection, campaign), Aliases.read(connection, campaign)
        _mask_lists(connection, campaign, aliases)
        queue.wake(connection, campaign, "plan")
    return [after[aliases.mask(name)] for name in ids]


def _erase(connection: Connection, campaign: Campaign, person: Person, alias: str) -> None:
    def mine(table: Table) -> ColumnElement[bool]:
        return table.c.campaign_id == campaign.id

    names = map(Aliases(campaign.key, {}).digest, {*person.workers, alias})
    digests = [*names, *_granted(connection, campaign, person, alias)]
    insert = upsert(connection, erasures).values(campaign_id=campaign.id, alias=alias)
    connection.execute(insert.on_conflict_do_nothing(), [{"digest": each} for each in digests])
    _erase_work(connection, campaign, person, alias)
    _erase_visits(connection, campaign, person, alias)
    for table in (consents, standings):
        connection.execute(table.delete().where(mine(table), table.c.worker.in_(person.workers)))
    naming = steps.update().where(mine(steps), steps.c.error.contains(person.id, autoescape=True))
    connection.execute(naming.values(error=func.replace(steps.c.error, person.id, alias)))
    # The history cuts a long list short, perhaps in the middle of their name.
    lists = changes.update().where(mine(changes), changes.c.what.startswith(_INVITATIONS))
    connection.execute(lists.values(what=f"{_INVITATIONS} changed"))
    if any(rater.imported for rater in person.raters):
        campaign.update(connection, ratings_digest=ERASED_RATINGS)
    pseudonyms = " and ".join(rater.pseudonym for rater in person.raters)
    campaign.record_change(connection, f"{pseudonyms or alias} erased")


def _granted(connection: Connection, campaign: Campaign, person: Person, alias: str) -> list[str]:
    """The tokens by which a repeat of their bonuses is known, once name and reason are gone."""
    theirs = payroll.WITH_PAYEE.where(raters.c.id.in_([rater.id for rater in person.raters]))
    return [
        payroll.grant_token(campaign, alias, row.amount, row.reason)
        for row in connection.execute(theirs)
        if row.token == payroll.grant_token(campaign, row.worker, row.amount, row.reason)
    ]


def _erase_work(connection: Connection, campaign: Campaign, person: Person, alias: str) -> None:
    rater_ids = [rater.id for rater in person.raters]
    theirs = submissions.c.rater_id.in_(rater_ids)
    work = connection.scalars(select(submissions.c.id).where(theirs)).all()
    remove_answers(connection, campaign, work, answers.c.rater_id.in_(rater_ids))
    connection.execute(submissions.update().where(theirs).values(seconds=None))
    emptied = submissions.update().where(theirs, submissions.c.raw != b"")
    connection.execute(emptied.values(raw=ERASED_WORK, parsed=True, problem=None))
    # The user wrote these reasons, and may have addressed the person by name.
    granted = payments.c.submission_id.in_(work) & payments.c.reason.not_in(
        payroll.REASONS.values()
    )
    connection.execute(payments.update().where(granted).values(reason="A bonus. Thank you."))
    # Being excluded changes the fit's signature, so no fit that is under way is used.
    renamed = raters.update().where(raters.c.id.in_(rater_ids))
    connection.execute(renamed.values(worker=alias, excluded=True))


def _erase_visits(connection: Connection, campaign: Campaign, person: Person, alias: str) -> None:
    theirs = select(visits).filter_by(campaign_id=campaign.id, person=person.id)
    for visit in connection.execute(theirs).all():
        is_open = visit.state == VisitState.OPEN
        this = visits.update().where(visits.c.id == visit.id)
        connection.execute(
            this.values(
                person=alias,
                worker=alias,
                token=token_urlsafe(18),  # A page that is still open can send nothing more.
                state=VisitState.LAPSED if is_open else visit.state,
                raw=visit.raw and ERASED_WORK,
                address=None,
                parameters=None,
            )
        )
        if is_open:
            queue.wake(connection, campaign, "collect", [visit.task_id])


def _mask_lists(connection: Connection, campaign: Campaign, aliases: Aliases) -> None:
    """The lists of people that the ledger holds as JSON."""
    stored = connection.scalar(select(campaigns.c.config).where(campaigns.c.id == campaign.id))
    config = campaign.config.model_validate(stored)
    if invited(config):
        campaign.update(connection, config=aliases.mask_config(config).model_dump(mode="json"))
    if capped := prolific_state.read(connection, campaign.id).capped:
        others = [name for name in capped if name not in aliases]
        prolific_state.write(connection, campaign.id, capped=others)
    # What this campaign has learnt from its siblings, and they from it.
    for row in connection.execute(select(sibling_scores)).all():
        if row.campaign_id == campaign.id or row.version[0] == campaign.key:
            key = {name: getattr(row, name) for name in ("campaign_id", "share", "sibling")}
            rest = {name: score for name, score in row.workers.items() if name not in aliases}
            connection.execute(sibling_scores.update().filter_by(**key).values(workers=rest))


def other_campaigns(campaign: Campaign, person: Person) -> list[str]:
    """The names of the ledger's other campaigns that know somebody with this person's id."""
    knowing = select(raters.c.campaign_id).where(raters.c.worker == person.id)
    visited = select(visits.c.campaign_id).where(visits.c.person == person.id)
    barring = select(standings.c.campaign_id).where(standings.c.worker.in_(person.workers))
    query = select(campaigns.c.name).where(
        campaigns.c.id != campaign.id, campaigns.c.id.in_(knowing.union(visited, barring))
    )
    with campaign.ledger.read() as connection:
        return list(connection.scalars(query.order_by(campaigns.c.id)))
