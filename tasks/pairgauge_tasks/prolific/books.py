"""Prolific's own record of a campaign, arranged by task for the audit."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_exponential

from pairgauge.campaign.ledger.visits import VisitState
from pairgauge.campaign.platform import Listing, PlatformError, Progress, RefusedError, Task
from pairgauge.campaign.platform import Submission as Work
from pairgauge.campaign.records import tasks
from pairgauge_tasks.page import visits
from pairgauge_tasks.page.platform import PagePlatform
from pairgauge_tasks.prolific.replies import COMPLETE, HOLDING, OVERDUE, Cost, Study, Submission
from pairgauge_tasks.prolific.seating import Seating
from pairgauge_tasks.prolific.studies import Studies
from pairgauge_tasks.prolific.submissions import Submissions


def listings(platform: PagePlatform, studies: Studies, with_pay: bool) -> Sequence[Listing]:
    """Work and places that belong to no task go with the last one."""
    studies.recover()
    known = studies.read()
    listed = Submissions(studies.campaign, studies.client).of(known)
    paid = _payments(studies, known, listed) if with_pay else {}
    taken = [each.study_id for each in listed if each.status in HOLDING]
    recruiting = any(study.offering and taken.count(study.id) < study.places for study in known)
    offered = platform.tasks_with_visits()
    if not offered:
        if not (listed or recruiting):
            return []
        offered = [(_first_task(platform), [])]
    with platform.campaign.ledger.read() as connection:
        seats = Seating(platform, connection).free_seats()
    last = offered[-1][0].number
    on_offer = ({task.number for task, free in seats if free > 0} or {last}) if recruiting else ()
    held = {v.external_id: v for _, rows in offered for v in rows if v.state != VisitState.LAPSED}
    unanswered = defaultdict(list)
    for each in listed:
        visit, got_money = held.get(each.id), paid.get((each.id, each.participant))
        if visit is None and (got_money or each.status in COMPLETE):
            unanswered[last].append(Work(each.id, each.participant, raw=""))
        elif visit is not None and got_money and visit.state == VisitState.OPEN:
            unanswered[visit.number].append(Work(each.id, each.participant, raw=""))
    found = []
    for task, rows in offered:
        work = visits.submissions(rows) + unanswered[task.number]
        at_work = len(visits.in_state(rows, VisitState.OPEN))
        progress = Progress(work, not at_work and task.number not in on_offer, at_work)
        keys = [(each.external_id, each.worker) for each in work]
        sent = {key: paid[key] for key in keys if key in paid}
        found.append(Listing(task, progress, task.number in on_offer, sent))
    return found


def _first_task(platform: PagePlatform) -> Task:
    """For a ledger that was restored from before any task was offered."""
    campaign = platform.campaign
    with campaign.ledger.read() as connection:
        planned = [row for row in tasks.in_flight(connection, campaign) if row.number == 1]
    pairs = tasks.as_task(campaign, planned[0]).pairs if planned else []
    token = campaign.task_token(1)
    return Task(1, token, pairs, places=1, external_id=token)


def _payments(
    studies: Studies, known: Sequence[Study], listed: Sequence[Submission]
) -> Mapping[tuple[str, str], int]:
    """By submission and participant. Lists leave out bonuses, so this takes a call for each."""
    submissions = Submissions(studies.campaign, studies.client)
    rewards = {study.id: _reward(studies, study, listed) for study in known if not study.draft}
    # Among hundreds of calls one is likely to fail, and the next reading would start over.
    patiently = Retrying(
        retry=retry_if_exception(_may_pass),
        stop=stop_after_attempt(5),
        wait=wait_exponential(0.1),
        reraise=True,
    )
    paid = {}
    for each in listed:
        found = patiently(submissions.read, each.id)
        reward = rewards[each.study_id] if found.status == "APPROVED" else 0
        paid[found.id, found.participant] = reward + sum(found.bonuses)
    return paid


def _may_pass(error: BaseException) -> bool:
    return isinstance(error, PlatformError) and not isinstance(error, RefusedError)


def _reward(studies: Studies, study: Study, before: Sequence[Submission]) -> int:
    """With any adjustment payment, which only the study's cost shows."""
    cost = studies.client.get(Cost, f"studies/{study.id}/cost/")
    after = Submissions(studies.campaign, studies.client).of([study])
    # The cost may include unapproved work, so it is shared among all who may have had a place.
    holders = {
        each.id
        for each in (*before, *after)
        if each.study_id == study.id and each.status in (*HOLDING, OVERDUE)
    }
    average = round(cost.rewards / len(holders)) if holders else 0
    return max(average, studies.campaign.config.pay.reward_cents)
