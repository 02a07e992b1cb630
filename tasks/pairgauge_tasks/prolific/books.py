"""Prolific's own record of a campaign, arranged by task for the audit."""

from collections.abc import Sequence
from dataclasses import replace

from pairgauge.campaign.ledger.visits import VisitState
from pairgauge.campaign.platform import Listing, Progress, Submission
from pairgauge_tasks.page import visits
from pairgauge_tasks.page.platform import PagePlatform
from pairgauge_tasks.prolific.payments import bonuses_shown
from pairgauge_tasks.prolific.seating import COMPLETE, HOLDING, Seating
from pairgauge_tasks.prolific.studies import Studies


def listings(platform: PagePlatform, studies: Studies) -> Sequence[Listing]:
    """Without what was paid. Work and places that belong to no task go with the last one."""
    known = studies.read()
    listed = studies.submissions(known)
    offered = platform.tasks_with_visits()
    if not offered:
        return []
    with platform.campaign.ledger.read() as connection:
        seats = Seating(platform, connection).free_seats()
    taken = [each["study_id"] for each in listed if each["status"] in HOLDING]
    recruiting = any(study.offering and taken.count(study.id) < study.places for study in known)
    last = offered[-1][0].number
    on_offer = ({task.number for task, free in seats if free > 0} or {last}) if recruiting else ()
    seated = {v.external_id for _, rows in offered for v in rows if v.state != VisitState.LAPSED}
    strays = [
        Submission(each["id"], each["participant_id"], raw="")
        for each in listed
        if each["status"] in COMPLETE and each["id"] not in seated
    ]
    found = []
    for task, rows in offered:
        work = visits.submissions(rows) + (strays if task.number == last else [])
        at_work = len(visits.in_state(rows, VisitState.OPEN))
        progress = Progress(work, not at_work and task.number not in on_offer, at_work)
        found.append(Listing(task, progress, task.number in on_offer, paid={}))
    return found


def with_payments(listing: Listing, studies: Studies) -> Listing:
    """Takes a call for each submission."""
    paid = dict(_paid(studies, each.external_id) for each in listing.progress.submissions)
    return replace(listing, paid=paid)


def _paid(studies: Studies, submission_id: str) -> tuple[tuple[str, str], int]:
    found = studies.client.get(f"submissions/{submission_id}/")
    reward = studies.campaign.config.pay.reward_cents if found["status"] == "APPROVED" else 0
    return (submission_id, found["participant"]), reward + sum(bonuses_shown(found))
