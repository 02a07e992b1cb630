"""Reading a HIT's work, and deciding when no more can come."""

from pairgauge.campaign.platform import Progress, Submission
from pairgauge_tasks.mturk.client import Client, server_time
from pairgauge_tasks.mturk.wire import Json

SLOWEST_VISIBILITY_SECONDS = 300


def read_assignments(client: Client, hit_id: str, places: int) -> tuple[list[Json], float]:
    """The visible work, and the service's time when the reading began."""
    found: dict[str, Json] = {}
    times = []
    for page in client.pages("list_assignments_for_hit", HITId=hit_id):
        times.append(server_time(page))
        found.update((work["AssignmentId"], work) for work in page.get("Assignments", ()))
        if len(found) == places:
            break  # Saves asking for the empty page that ends every listing.
    return list(found.values()), times[0]


def as_submission(work: Json) -> Submission:
    timed = "SubmitTime" in work and "AcceptTime" in work
    seconds = work["SubmitTime"] - work["AcceptTime"] if timed else None
    return Submission(work["AssignmentId"], work["WorkerId"], work.get("Answer", ""), seconds)


def as_approved(work: Submission) -> Json:
    return {
        "AssignmentId": work.external_id,
        "WorkerId": work.worker,
        "AssignmentStatus": "Approved",
    }


def is_on_offer(hit: Json, now: float) -> bool:
    return hit["HITStatus"] in ("Assignable", "Unassignable") and now < hit["Expiration"]


class Closings:
    """The HITs that this process has seen closed, and when each is sure to show all its work."""

    def __init__(self) -> None:
        self._sure_at: dict[str, float] = {}

    def __contains__(self, hit_id: str) -> bool:
        return hit_id in self._sure_at

    def progress(self, hit: Json, seen_at: float, work: list[Json], listed_at: float) -> Progress:
        """Both times are the service's: of reading the HIT, and of listing its work."""
        finished = self._is_finished(hit, seen_at, len(work), listed_at)
        at_work = 0 if finished else hit["NumberOfAssignmentsPending"]
        return Progress([as_submission(one) for one in work], finished, at_work)

    def _is_finished(self, hit: Json, seen_at: float, submitted: int, listed_at: float) -> bool:
        hit_id, places = hit["HITId"], hit["MaxAssignments"]
        if is_on_offer(hit, seen_at) and submitted < places:
            self._sure_at.pop(hit_id, None)
            return False
        pending = hit["NumberOfAssignmentsPending"]
        # Submitted work is in no counter, so a place that is unaccounted for may hide some.
        accounted_for = submitted + (0 if pending else hit["NumberOfAssignmentsAvailable"])
        # Expiration is no guide to the last deadline: an early close may set it to any past time.
        wait = SLOWEST_VISIBILITY_SECONDS + (hit["AssignmentDurationInSeconds"] if pending else 0)
        sure_at = min(seen_at + wait, self._sure_at.pop(hit_id, float("inf")))
        if accounted_for >= places or hit["HITStatus"] == "Disposed" or listed_at >= sure_at:
            return True
        self._sure_at[hit_id] = sure_at
        return False
