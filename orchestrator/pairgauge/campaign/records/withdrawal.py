"""Taking out the work of people who have withdrawn their consent."""

from collections.abc import Iterable, Sequence

from sqlalchemy import ColumnElement, Connection, select

from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.ledger.database import upsert
from pairgauge.campaign.ledger.participation import responses, trials
from pairgauge.campaign.ledger.standings import checks
from pairgauge.campaign.ledger.tables import (
    answers,
    campaigns,
    fits,
    skips,
    submissions,
    withdrawals,
)
from pairgauge.campaign.records import control


def withdraw(connection: Connection, campaign: Campaign, external_ids: Iterable[str]) -> None:
    """Remove these submissions' answers from the estimate and the result files.

    Safe to repeat, and to call before a submission has been collected. The raw submission and
    the pay for it stay in the ledger.
    """
    rows = [{"campaign_id": campaign.id, "external_id": name} for name in set(external_ids)]
    if not rows:
        return
    insert = upsert(connection, withdrawals).on_conflict_do_nothing()
    new = connection.scalars(insert.returning(withdrawals.c.external_id), rows).all()
    theirs = select(submissions.c.id).filter_by(campaign_id=campaign.id)
    work = new and connection.scalars(theirs.where(submissions.c.external_id.in_(new))).all()
    if not work:
        return
    removed = remove_answers(connection, campaign, work, answers.c.submission_id.in_(work))
    connection.execute(submissions.update().where(submissions.c.id.in_(work)).values(problem=None))
    campaign.record_change(connection, f"withdrawn by their raters: {removed} answers")


def remove_answers(
    connection: Connection, campaign: Campaign, work: Sequence[int], which: ColumnElement[bool]
) -> int:
    """Delete these answers, all else that was read from the submissions `work`, and the fit.

    Gives the number of answers.
    """
    removed = connection.execute(answers.delete().where(which)).rowcount
    for table in (checks, skips, trials, responses):
        connection.execute(table.delete().where(table.c.submission_id.in_(work)))
    connection.execute(fits.delete().filter_by(campaign_id=campaign.id))
    # The new revision makes every process drop the study that it holds.
    campaign.update(
        connection, answers=campaigns.c.answers - removed, revision=campaigns.c.revision + 1
    )
    control.finish_again(connection, campaign)
    return removed
