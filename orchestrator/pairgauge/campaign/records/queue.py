"""Steps as rows with a due time, a lease and an attempt count."""

import os
import secrets
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Literal, get_args

from sqlalchemy import ColumnElement, Connection, bindparam, case, func, or_, select
from sqlalchemy.exc import OperationalError

from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.ledger.database import Ledger, upsert
from pairgauge.campaign.ledger.tables import CampaignState, campaigns, steps
from pairgauge.campaign.platform import PlatformError, RefusedError, WaitError
from pairgauge.errors import PairgaugeError

Kind = Literal["post", "collect", "pay", "bar", "plan"]
KINDS: tuple[Kind, ...] = get_args(Kind)
"""In order of urgency."""
Outcome = float | Exception | None
"""Seconds until the step should run again, or why it failed, or None when it is done."""

LEASE_SECONDS = float(os.environ.get("PAIRGAUGE_LEASE_SECONDS", 15))
BATCH_SIZE = 50
MAX_ATTEMPTS = 10
"""For an unexpected exception. A transient error is retried for as long as it lasts."""
OUTAGE_ATTEMPTS = 7
"""An outage stops counting here, which holds its back-off at 13 seconds."""
LONGEST_BACKOFF = 60
PARKED_SECONDS = 3600


class LeaseLostError(Exception):
    """The step has been handed to another process, so this one may not commit."""


@dataclass(frozen=True)
class Batch:
    """Due steps of one campaign and kind, which run together to share their commits."""

    campaign_id: int
    kind: Kind
    step_ids: Sequence[int]


def wake(
    connection: Connection, campaign: Campaign, kind: Kind, subjects: Sequence[int] = (0,)
) -> None:
    """Have these steps run soon. One that is running now runs once more afterwards."""
    if not subjects:
        return
    now = time.time()
    # A failing step keeps its back-off, and one that is already due keeps its age.
    due_at = case((steps.c.error.is_(None) & (steps.c.due_at > now), now), else_=steps.c.due_at)
    insert = upsert(connection, steps).on_conflict_do_update(
        index_elements=[steps.c.campaign_id, steps.c.kind, steps.c.subject],
        set_={"due_at": due_at, "woken": True},
    )
    shared = {"campaign_id": campaign.id, "kind": kind, "due_at": now, "woken": True}
    connection.execute(insert, [{"subject": subject, **shared} for subject in subjects])


def retry(connection: Connection, campaign: Campaign) -> int:
    """Give every failing or parked step a fresh start, now. Gives their number."""
    return _restart(connection, steps.c.campaign_id == campaign.id, steps.c.error.is_not(None))


def worker_started(ledger: Ledger) -> None:
    """Try parked steps again, since a new worker may have new code or credentials."""
    with ledger.read() as connection:
        unfinished = select(campaigns.c.id).where(campaigns.c.state != CampaignState.FINISHED)
        ids = connection.scalars(unfinished).all()
    for campaign in (Campaign.load(ledger, campaign_id) for campaign_id in ids):
        with campaign.write() as connection:
            _restart(connection, steps.c.campaign_id == campaign.id, steps.c.parked)
            _check_books(connection, campaign)


def request_books_check(connection: Connection, campaign: Campaign) -> None:
    """Have the ledger reconciled with the platform before any more money is promised.

    A ledger cannot tell that it was restored from a backup, so every start and halt asks for this.
    """
    campaign.update(connection, books_check=secrets.token_hex(8))


def _check_books(connection: Connection, campaign: Campaign) -> None:
    """The ledger may have been restored from a backup while nothing was running."""
    request_books_check(connection, campaign)
    if campaign.row(connection).state == CampaignState.RUNNING:
        wake(connection, campaign, "plan")


def _restart(connection: Connection, *where: ColumnElement[bool]) -> int:
    fresh = steps.update().values(due_at=time.time(), attempts=0, parked=False, error=None)
    return connection.execute(fresh.where(*where)).rowcount


def break_leases(connection: Connection, campaign: Campaign) -> None:
    """Take over from a process that died. If it lives after all, it can no longer commit."""
    leased = steps.update().where(steps.c.campaign_id == campaign.id, steps.c.lease.is_not(None))
    connection.execute(leased.values(lease=None, leased_until=0, attempts=0))
    _check_books(connection, campaign)


def due(connection: Connection, *where: ColumnElement[bool], lock: bool = False) -> list[Batch]:
    """Everything that could run now, most urgent first."""
    query = select(steps.c.campaign_id, steps.c.kind, steps.c.id).where(_is_due(), *where)
    rows = connection.execute(query.with_for_update(skip_locked=True) if lock else query)
    ordered = sorted((KINDS.index(kind), campaign_id, step) for campaign_id, kind, step in rows)
    batches = []
    for (kind, campaign_id), group in groupby(ordered, key=lambda entry: entry[:2]):
        ids = [step for _, _, step in group]
        batches += [
            Batch(campaign_id, KINDS[kind], ids[start : start + BATCH_SIZE])
            for start in range(0, len(ids), BATCH_SIZE)
        ]
    return batches


def dispatch(ledger: Ledger) -> list[Batch]:
    """Due steps that have not been sent lately. A lost message is sent again after one lease."""
    unsent = _has_passed(steps.c.sent_until, 2 * LEASE_SECONDS)
    with ledger.read() as connection:
        if connection.scalar(select(steps.c.id).where(_is_due(), unsent).limit(1)) is None:
            return []
    with ledger.write() as connection:
        batches = due(connection, unsent, lock=True)
        for batch in batches:
            sent = steps.update().where(steps.c.id.in_(batch.step_ids))
            connection.execute(sent.values(sent_until=time.time() + LEASE_SECONDS))
    return batches


def resend_soon(ledger: Ledger, batch: Batch) -> None:
    """For a worker that received the batch but has no room for it."""
    with ledger.write() as connection:
        sent = steps.update().where(steps.c.id.in_(batch.step_ids))
        connection.execute(sent.values(sent_until=time.time() + 1))


def _is_due() -> ColumnElement[bool]:
    longest_wait = case((steps.c.parked, PARKED_SECONDS), else_=LONGEST_BACKOFF)
    return _has_passed(steps.c.due_at, 2 * longest_wait) & _has_passed(
        steps.c.leased_until, 2 * LEASE_SECONDS
    )


def _has_passed(moment: ColumnElement[float], horizon: Any) -> ColumnElement[bool]:
    # Nothing is scheduled beyond the horizon, so such a moment shows that the clock was set back.
    now = time.time()
    return or_(moment <= now, moment - now > horizon)


@dataclass(frozen=True)
class Lease:
    """The right to run some steps, and to commit their results."""

    campaign: Campaign
    token: str
    attempts: Mapping[int, int]
    """By subject, counting this attempt."""

    @classmethod
    def claim(cls, campaign: Campaign, batch: Batch) -> "Lease":
        """Take those steps of the batch that are still due, which may be none."""
        token = f"{os.getpid()}-{secrets.token_hex(16)}"  # Tells an operator who holds it.
        mine = (steps.c.campaign_id == campaign.id) & (steps.c.kind == batch.kind)
        claim = steps.update().where(mine, steps.c.id.in_(batch.step_ids), _is_due())
        claim = claim.values(
            lease=token,
            leased_until=time.time() + LEASE_SECONDS,
            sent_until=0,
            woken=False,
            attempts=steps.c.attempts + 1,
        )
        with campaign.write() as connection:
            rows = connection.execute(claim.returning(steps.c.subject, steps.c.attempts))
            return cls(campaign, token, dict(sorted((row.subject, row.attempts) for row in rows)))

    @property
    def subjects(self) -> list[int]:
        return list(self.attempts)

    def renew(self) -> None:
        with self.campaign.write() as connection:
            held = steps.update().where(steps.c.lease == self.token)
            connection.execute(held.values(leased_until=time.time() + LEASE_SECONDS))

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction, unless any of the steps has passed to someone else."""
        with self.campaign.write() as connection:
            held = connection.scalar(select(func.count()).where(steps.c.lease == self.token))
            if held != len(self.attempts):
                raise LeaseLostError
            yield connection

    def settle(self, connection: Connection, outcomes: Mapping[int, Outcome]) -> None:
        """End the lease, in the transaction that commits the results. Unnamed steps are done."""
        held = steps.c.lease == self.token
        if later := [
            {"which": subject, **self._next_run(subject, outcome)}
            for subject, outcome in outcomes.items()
            if outcome is not None
        ]:
            again_now = steps.c.woken & bindparam("healthy")
            due_at = case((again_now, time.time()), else_=bindparam("next_run"))
            update = steps.update().where(held, steps.c.subject == bindparam("which"))
            connection.execute(update.values(due_at=due_at, lease=None, leased_until=0), later)
        connection.execute(steps.delete().where(held, ~steps.c.woken))
        fresh = {"attempts": 0, "parked": False, "error": None}
        connection.execute(steps.update().where(held).values(lease=None, leased_until=0, **fresh))

    def _next_run(self, subject: int, outcome: float | Exception) -> dict[str, Any]:
        attempts, parked, error = 0, False, None
        if not isinstance(outcome, Exception):
            wait = min(outcome, LONGEST_BACKOFF)
        else:
            attempts, error = _counted(outcome, self.attempts[subject]), _describe(outcome)
            parked = attempts >= MAX_ATTEMPTS
            # Even a parked step is tried now and then, in case its cause has been removed.
            wait = PARKED_SECONDS if parked else min(0.1 * 2**attempts, LONGEST_BACKOFF)
        return {
            "next_run": time.time() + wait,
            "healthy": error is None,
            "attempts": min(attempts, MAX_ATTEMPTS - 1),
            "parked": parked,
            "error": error,
        }


def _counted(error: Exception, attempts: int) -> int:
    """The attempts that count towards the step's back-off, and towards parking it."""
    if isinstance(error, RefusedError):
        return MAX_ATTEMPTS
    if isinstance(error, WaitError):
        return min(attempts, MAX_ATTEMPTS - 1)
    if isinstance(error, PlatformError | OperationalError):
        return min(attempts, OUTAGE_ATTEMPTS)
    return attempts


def _describe(error: Exception) -> str:
    if isinstance(error, OperationalError):
        text = f"The ledger is unavailable: {error.orig}"
    elif isinstance(error, PairgaugeError):
        text = str(error)
    else:
        text = f"{type(error).__name__}: {error}"
    return "".join(letter if letter.isprintable() else " " for letter in text[:1000])
