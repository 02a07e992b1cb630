"""A campaign's studies on Prolific. There is one, unless another had to take over from it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from sqlalchemy.exc import SQLAlchemyError

from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.ledger.platforms import ProlificState, prolific_state
from pairgauge.campaign.platform import PlatformError, RefusedError, WaitError
from pairgauge_tasks.prolific.account import PLACES_QUOTED, find_workspace
from pairgauge_tasks.prolific.client import Client, InvalidError, Json, parse
from pairgauge_tasks.prolific.description import capacity, describe
from pairgauge_tasks.prolific.replies import Cost, Identified, ListedStudy, Study

_GROUP_NAMES = {"barred_group": "Not asked back to", "capped_group": "Did their share of"}


def read_state(campaign: Campaign) -> ProlificState:
    """What the ledger holds about the campaign on Prolific, read in a transaction of its own."""
    with campaign.ledger.read() as connection:
        return prolific_state.read(connection, campaign.id)


def write_state(campaign: Campaign, **values: object) -> None:
    """Set these fields of `ProlificState`, in a transaction of its own."""
    with campaign.write() as connection:
        prolific_state.write(connection, campaign.id, **values)


@dataclass(frozen=True)
class Studies:
    """Creates, reads and changes the studies, and the participant groups that they exclude."""

    campaign: Campaign
    client: Client
    url: str
    completion_code: str
    before_change: Callable[[], None] | None = None

    def get(self, study_id: str) -> Study:
        return self.client.get(Study, f"studies/{study_id}/")

    def read(self) -> list[Study]:
        return [self.get(study_id) for study_id in read_state(self.campaign).studies]

    def recover(self) -> None:
        """Remember the published studies that a restored ledger lacks. A new one takes over."""
        published = [each.id for each in self._named("-") if not each.draft]
        known = read_state(self.campaign).studies
        if forgotten := [study_id for study_id in published if study_id not in known]:
            write_state(self.campaign, studies=[*known, *forgotten], current=None)

    def projected_cost(self) -> Cost:
        """Of `PLACES_QUOTED` places. Only a draft shows the workspace's VAT, so one is made."""
        try:
            draft = self._draft(" trial)", PLACES_QUOTED, blocked=())
            return self.client.get(Cost, f"studies/{draft.id}/cost/", is_projected=True)
        finally:
            with suppress(PlatformError):  # A draft that is left behind costs nothing.
                for each in list(self._named(" trial)")):
                    self.client.call("DELETE", f"studies/{each.id}/")

    def create(self, places: int) -> Study:
        """A draft, or the study that an earlier attempt made. It is remembered before use."""
        earlier = read_state(self.campaign).studies
        ending = f"-{len(earlier) + 1})"
        if found := next(self._named(ending), None):
            study = self.get(found.id)
        else:
            wanted = {"barred_group": self.campaign.config.raters.select, "capped_group": earlier}
            study = self._draft(ending, places, [self.group(k) for k in wanted if wanted[k]])
        afresh = {"held": False, "halted": False, "undone": 0}
        write_state(self.campaign, studies=[*earlier, study.id], current=study.id, **afresh)
        return study

    def offer(self, study: Study, places: int, done: list[str]) -> None:
        """Recruit up to this many places in all, from people who are not `done`. Safe to repeat."""
        config = self.campaign.config
        if study.status == "PUBLISHING":
            return
        self._block(done)
        if places != study.places or study.per_person not in (None, config.raters.max_tasks):
            change = capacity(config, places)
            study = parse(Study, self._change("PATCH", f"studies/{study.id}/", change))
        if study.draft:
            self._transition(study, "PUBLISH")
        elif study.status == "PAUSED":
            self._transition(study, "START")
        if read_state(self.campaign).held:
            write_state(self.campaign, held=False)

    def hold(self, study: Study) -> Study:
        """Let nobody new in. Those at work can finish."""
        if not study.offering:
            return study
        if study.status == "PUBLISHING":
            raise WaitError(f"Study {study.id} cannot be paused until Prolific has published it.")
        with suppress(SQLAlchemyError):  # On a full disk it must be paused all the same.
            if study.id == read_state(self.campaign).current:
                write_state(self.campaign, held=True)
        action = "CANCEL_PUBLISH" if study.status == "SCHEDULED" else "PAUSE"
        if (study := self._transition(study, action)).offering:
            raise WaitError(f"Study {study.id} is still {study.status} on Prolific.")
        return study

    def end(self, study: Study) -> None:
        """Stop it for good, which frees the money that Prolific has set aside."""
        if study.offering or study.status == "PAUSED":
            if study.id == read_state(self.campaign).current:
                write_state(self.campaign, current=None)
            self._transition(study, "STOP")

    def group(self, field: str) -> str:
        """The id of `barred_group` or `capped_group`, which is made on first use."""
        if known := getattr(read_state(self.campaign), field):
            return str(known)
        config = self.campaign.config
        group = {
            "name": f"{_GROUP_NAMES[field]} {config.name} (pairgauge {self.campaign.key[:8]})",
            "workspace_id": find_workspace(self.client, config),
        }
        made = parse(Identified, self._change("POST", "participant-groups/", group))
        write_state(self.campaign, **{field: made.id})
        return made.id

    def _block(self, people: list[str]) -> None:
        """Keep those who have done their share out of later studies, where Prolific counts anew."""
        state = read_state(self.campaign)
        if (group := state.capped_group) and people != state.capped:
            members = {"participant_ids": people}
            parse(Identified, self._change("PATCH", f"participant-groups/{group}/", members))
            write_state(self.campaign, capped=people)

    def _named(self, ending: str) -> Iterator[ListedStudy]:
        mark = f"(pairgauge {self.campaign.key}{ending}"
        everything = self.client.each(ListedStudy, "studies/")
        return (each for each in everything if mark in (each.internal_name or ""))

    def _draft(self, ending: str, places: int, blocked: Sequence[str]) -> Study:
        campaign = self.campaign
        body = {
            "internal_name": f"{campaign.config.name} (pairgauge {campaign.key}{ending}",
            **describe(campaign, self.url, self.completion_code, blocked),
            **capacity(campaign.config, places),
        }
        try:
            return parse(Study, self._change("POST", "studies/", body))
        except InvalidError as error:
            raise RefusedError(f"{error} Check platform.filters, question and pay.") from None

    def _transition(self, study: Study, action: str) -> Study:
        path = f"studies/{study.id}/transition/"
        return parse(Study, self._change("POST", path, {"action": action}))

    def _change(self, method: str, path: str, body: Json) -> bytes:
        return self.client.call(method, path, body, just_before=self.before_change)
