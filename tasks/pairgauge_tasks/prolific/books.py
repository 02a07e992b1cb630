"""Prolific's own record of a campaign, arranged by task for the audit."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from sqlalchemy import select

from pairgauge.campaign.ledger import tables
from pairgauge.campaign.ledger.platforms import bonuses
from pairgauge.campaign.ledger.visits import VisitState
from pairgauge.campaign.platform import Listing, Paid, Progress, Task
from pairgauge.campaign.platform import Submission as Work
from pairgauge.campaign.records import tasks
from pairgauge_tasks.page import dealing, visits
from pairgauge_tasks.page.platform import PagePlatform
from pairgauge_tasks.prolific.replies import COMPLETE, HOLDING, Cost, Study, Submission
from pairgauge_tasks.prolific.seating import Seating
from pairgauge_tasks.prolific.stamps import settled_tally
from pairgauge_tasks.prolific.studies import Studies
from pairgauge_tasks.prolific.submissions import Submissions

UNPAID = ("RETURNED", "REJECTED", "TIMED-OUT")


def listings(platform: PagePlatform, studies: Studies, with_pay: bool) -> Sequence[Listing]:
    """Work that belongs to no task takes a free seat, or else goes with the last task."""
    # Among hundreds of calls one is likely to fail.
    studies = replace(studies, client=studies.client.patient())
    studies.recover()
    known = studies.read()
    listed = Submissions(studies.campaign, studies.client).of(known)
    paid = _payments(studies, known, listed) if with_pay else {}
    taken = [each.study_id for each in listed if each.status in HOLDING]
    recruiting = any(study.offering and taken.count(study.id) < study.places for study in known)
    with platform.campaign.ledger.read() as connection:
        free_seats = Seating(platform, connection).free_seats()
        seats = [task.number for task, free in free_seats for _ in range(free)]
        work_ids = select(tables.submissions.c.external_id)
        stored = set(connection.scalars(work_ids.filter_by(campaign_id=platform.campaign.id)))
    # Read after the seats, so that it has the task of each.
    offered = platform.tasks_with_visits()
    if not offered:
        if not (listed or recruiting):
            return []
        offered = [(_first_task(platform), [])]
    last = offered[-1][0].number
    on_offer = (set(seats) or {last}) if recruiting else set()
    # A paused study offers its free seats again for as long as the campaign runs.
    is_running = platform.campaign.peek().state == tables.CampaignState.RUNNING
    fillable = on_offer.union(seats) if is_running else on_offer
    held = {v.external_id: v for _, rows in offered for v in rows if v.state != VisitState.LAPSED}
    vacant, unanswered = iter(seats), defaultdict(list)
    for each in listed:
        visit, got_money = held.get(each.id), paid.get((each.id, each.participant), Paid()).total
        if visit is None and (got_money or each.status in COMPLETE):
            number = last if each.id in stored else next(vacant, last)
            unanswered[number].append(Work(each.id, each.participant, raw=""))
        elif visit is not None and got_money and visit.state == VisitState.OPEN:
            unanswered[visit.number].append(Work(each.id, each.participant, raw=""))
    found = []
    for task, rows in offered:
        work = visits.submissions(rows) + unanswered[task.number]
        at_work = len(visits.in_state(rows, VisitState.OPEN))
        progress = Progress(work, not at_work and task.number not in fillable, at_work)
        keys = [(each.external_id, each.worker) for each in work]
        sent = {key: paid[key] for key in keys if key in paid}
        found.append(Listing(task, progress, task.number in on_offer, sent))
    return found


def _first_task(platform: PagePlatform) -> Task:
    """For a ledger that was restored from before any task was offered. Its seat may be free."""
    campaign = platform.campaign
    with campaign.ledger.read() as connection:
        planned = [row for row in tasks.in_flight(connection, campaign) if row.number == 1]
    pairs = tasks.as_task(campaign, planned[0]).pairs if planned else dealing.random_page(campaign)
    token = campaign.task_token(1)
    return Task(1, token, pairs, places=1, external_id=token)


def _payments(
    studies: Studies, known: Sequence[Study], listed: Sequence[Submission]
) -> Mapping[tuple[str, str], Paid]:
    """By submission and participant."""
    paid, reward = {}, studies.campaign.config.pay.reward_cents
    submissions = Submissions(studies.campaign, studies.client)
    for study in known:
        if not (before := [each for each in listed if each.study_id == study.id]):
            continue
        cost = studies.client.get(Cost, f"studies/{study.id}/cost/")
        after = submissions.of([study])
        adjustment, extra = _adjustment(cost, reward, before, after), _bonuses(studies, cost, after)
        settled_tally(studies.campaign, study, shown=extra.total())  # Waits for any that are late.
        if adjustment:  # The cost may include work that is not listed yet.
            counts = submissions.counts(study)
            completed = sum(each.status in COMPLETE for each in after)
            if sum(map(counts.of, COMPLETE)) > completed:
                adjustment = None
            else:
                adjustment = _adjustment(cost, reward, before, after, counts.total - len(after))
        for each in after:
            approved = each.status == "APPROVED"
            paid[each.id, each.participant] = Paid(
                reward + (adjustment or 0) if approved else 0,
                extra[each.id],
                exact=adjustment is not None or not approved,
            )
    return paid


def _bonuses(studies: Studies, cost: Cost, listed: Sequence[Submission]) -> Counter[str]:
    """Cents by submission. Lists leave them out, so any that are not confirmed take a call each."""
    campaign, ids, sent = studies.campaign, {each.id for each in listed}, Counter[str]()
    payments, unsure = tables.payments, set()
    entered = select(bonuses, payments.c.state).where(bonuses.c.campaign_id == campaign.id)
    entered = entered.outerjoin(payments, payments.c.token == bonuses.c.token)
    with campaign.ledger.read() as connection:
        for row in connection.execute(entered):
            if row.submission in ids:
                sent[row.submission] += row.amount
                if row.state != tables.PaymentState.PAID:
                    unsure.add(row.submission)
    read = Submissions(campaign, studies.client).read
    for some in (unsure, ids - unsure):
        for name in sorted(some):
            sent[name] = sum(read(name).bonuses)
        if sent.total() == cost.bonuses:
            break
    return sent


def _adjustment(
    cost: Cost,
    reward: int,
    before: Sequence[Submission],
    after: Sequence[Submission],
    unlisted: int = 0,
) -> int | None:
    """What each approved person got on top, which only the study's cost shows. None if in doubt."""
    approved = {each.id for each in after if each.status == "APPROVED"}
    if not approved or approved != {each.id for each in before if each.status == "APPROVED"}:
        return None
    # The cost may or may not include unapproved work, so only one reading of it must add up.
    undecided = {each.id for each in (*before, *after) if each.status not in UNPAID} - approved
    readings = range(len(undecided) + max(0, unlisted) + 1)
    surpluses = (cost.rewards - reward * (len(approved) + n) for n in readings)
    whole = [surplus for surplus in surpluses if surplus >= 0 and not surplus % len(approved)]
    return int(whole[0]) // len(approved) if len(whole) == 1 else None
