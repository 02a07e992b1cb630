"""A campaign's studies on Prolific. There is one, unless another had to take over from it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.platform import PlatformError, RefusedError, WaitError
from pairgauge_tasks.prolific.account import PLACES_QUOTED, find_workspace
from pairgauge_tasks.prolific.client import Client, InvalidError, Json, parse
from pairgauge_tasks.prolific.description import capacity, describe
from pairgauge_tasks.prolific.replies import Cost, Identified, ListedStudy, Study

_GROUP_NAMES = {"group": "Not asked back to", "full share": "Did their share of"}


class Memos:
    """What the ledger remembers about Prolific, each in a transaction of its own.

    - `studies`: every id, oldest first. `current`: the one that may recruit.
    - `held`: the current study's pause is not its owner's.
    - `undone`: how many of its finished submissions are known to have given up their place.
    - `group`, `full share`: the ids of the participant groups of barred people, and of people
      who have done their share. `blocked`: who was last put in the second.
    - `page_seen`: when the rating page last showed that it is served.
    """

    def __init__(self, campaign: Campaign) -> None:
        self._campaign = campaign

    def __getitem__(self, name: str) -> Any:
        with self._campaign.ledger.read() as connection:
            return self._campaign.recall(connection, f"prolific {name}")

    def note(self, **values: Any) -> None:
        with self._campaign.write() as connection:
            for name, value in values.items():
                self._campaign.remember(connection, f"prolific {name}", value)


def pause_action(study: Study) -> str:
    """The transition that keeps newcomers out of a study that is offering."""
    if study.status == "PUBLISHING":
        raise WaitError(f"Study {study.id} cannot be paused until Prolific has published it.")
    return "CANCEL_PUBLISH" if study.status == "SCHEDULED" else "PAUSE"


@dataclass(frozen=True)
class Studies:
    """Creates, reads and changes the studies, and the participant groups that they exclude."""

    campaign: Campaign
    client: Client
    url: str
    completion_code: str
    before_change: Callable[[], None] | None = None

    @property
    def memos(self) -> Memos:
        return Memos(self.campaign)

    def get(self, study_id: str) -> Study:
        return self.client.get(Study, f"studies/{study_id}/")

    def read(self) -> list[Study]:
        return [self.get(study_id) for study_id in self.memos["studies"] or []]

    def recover(self) -> None:
        """Remember the published studies that a restored ledger lacks. A new one takes over."""
        published = [each.id for each in self._named("-") if not each.draft]
        known = self.memos["studies"] or []
        if forgotten := [study_id for study_id in published if study_id not in known]:
            self.memos.note(studies=known + forgotten, current=None)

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
        earlier = self.memos["studies"] or []
        ending = f"-{len(earlier) + 1})"
        if found := next(self._named(ending), None):
            study = self.get(found.id)
        else:
            wanted = {"group": self.campaign.config.raters.select, "full share": earlier}
            study = self._draft(ending, places, [self.group(k) for k in wanted if wanted[k]])
        self.memos.note(studies=[*earlier, study.id], current=study.id, held=False, undone=0)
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
        if self.memos["held"]:
            self.memos.note(held=False)

    def hold(self, study: Study) -> Study:
        """Let nobody new in. Those at work can finish."""
        if not study.offering:
            return study
        action = pause_action(study)
        if study.id == self.memos["current"]:
            self.memos.note(held=True)
        if (study := self._transition(study, action)).offering:
            raise WaitError(f"Study {study.id} is still {study.status} on Prolific.")
        return study

    def end(self, study: Study) -> None:
        """Stop it for good, which frees the money that Prolific has set aside."""
        if study.offering or study.status == "PAUSED":
            if study.id == self.memos["current"]:
                self.memos.note(current=None)
            self._transition(study, "STOP")

    def group(self, memo: str) -> str:
        """The id of one of the campaign's participant groups, which is made on first use."""
        if not self.memos[memo]:
            config = self.campaign.config
            group = {
                "name": f"{_GROUP_NAMES[memo]} {config.name} (pairgauge {self.campaign.key[:8]})",
                "workspace_id": find_workspace(self.client, config),
            }
            made = parse(Identified, self._change("POST", "participant-groups/", group))
            self.memos.note(**{memo: made.id})
        return str(self.memos[memo])

    def _block(self, people: list[str]) -> None:
        """Keep those who have done their share out of later studies, where Prolific counts anew."""
        if (group := self.memos["full share"]) and people != self.memos["blocked"]:
            members = {"participant_ids": people}
            parse(Identified, self._change("PATCH", f"participant-groups/{group}/", members))
            self.memos.note(blocked=people)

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
