"""Reading submissions. Every read comes through here, so that no return goes unnoticed."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.records.aliases import Aliases
from pairgauge.campaign.records.payroll import cancel_unearned
from pairgauge.campaign.records.withdrawal import withdraw
from pairgauge_tasks.prolific import quoting
from pairgauge_tasks.prolific.client import Client
from pairgauge_tasks.prolific.replies import LIVE, OVERDUE, UNEARNED, Counts, Study, Submission


def unearned(found: Iterable[Submission]) -> set[str]:
    """The ids of those that will never be approved."""
    return {each.id for each in found if each.status in UNEARNED}


@dataclass(frozen=True)
class Submissions:
    """Marks those that are overdue, hides erased people, and takes in returns and rejections."""

    campaign: Campaign
    client: Client

    def of(self, studies: Sequence[Study]) -> list[Submission]:
        """Every submission to these studies."""
        return [
            submission
            for study in studies
            for page, _ in self.pages(study, "started_at")
            for submission in page
        ]

    def pages(self, study: Study, ordering: str) -> Iterator[tuple[list[Submission], bool]]:
        """Each page of the study's list, and whether it is the last."""
        if study.draft:
            return
        for page in self.client.pages(
            Submission, "submissions/", study=study.id, ordering=ordering
        ):
            for submission in page.results:
                submission.study_id = study.id
            yield self._take_in(page.results), not page.next_link

    def read(self, submission_id: str) -> Submission:
        """One submission, with its bonuses."""
        return self._take_in([self.client.get(Submission, f"submissions/{submission_id}/")])[0]

    def counts(self, study: Study) -> Counts:
        """What a whole list would have."""
        return self.client.get(Counts, f"studies/{study.id}/submissions/counts/")

    def _take_in(self, found: list[Submission]) -> list[Submission]:
        # Returning a submission is how a participant takes back their consent.
        returned = [each.id for each in found if each.status == "RETURNED"]
        if undone := unearned(found):
            with self.campaign.write() as connection:
                withdraw(connection, self.campaign, returned)
                cancel_unearned(connection, self.campaign, undone)
        aliases = Aliases.peek(self.campaign)
        for each in found:
            each.participant = aliases.mask(each.participant)
            late = quoting.seconds_late(self.campaign.config, each) > 0
            if late and each.status in (*LIVE, "UNKNOWN"):
                each.status = OVERDUE
        return found
