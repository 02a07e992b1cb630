"""A campaign's studies on Prolific. There is one, unless it came to have too many places."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.platform import WaitError
from pairgauge_tasks.prolific import quoting
from pairgauge_tasks.prolific.account import find_workspace
from pairgauge_tasks.prolific.client import Client, Json

OFFERING = ("ACTIVE", "PUBLISHING", "SCHEDULED")
URL_PARAMETERS = ("PROLIFIC_PID", "STUDY_ID", "SESSION_ID")


@dataclass(frozen=True)
class Study:
    id: str
    status: str
    places: int

    @classmethod
    def of(cls, reply: Json) -> "Study":
        return cls(reply["id"], reply["status"], int(reply["total_available_places"]))

    @property
    def offering(self) -> bool:
        return self.status in OFFERING

    @property
    def draft(self) -> bool:
        return self.status == "UNPUBLISHED"


class Memos:
    """What the ledger remembers about Prolific, each in a transaction of its own."""

    def __init__(self, campaign: Campaign) -> None:
        self._campaign = campaign

    def __getitem__(self, name: str) -> Any:
        with self._campaign.ledger.read() as connection:
            return self._campaign.recall(connection, f"prolific {name}")

    def note(self, **values: Any) -> None:
        with self._campaign.write() as connection:
            for name, value in values.items():
                self._campaign.remember(connection, f"prolific {name}", value)


@dataclass(frozen=True)
class Studies:
    """Remembers `studies` (every id), `current` (the one that may recruit), `held` and `group`."""

    campaign: Campaign
    client: Client
    url: str
    completion_code: str
    before_change: Callable[[], None] | None = None

    @property
    def memos(self) -> Memos:
        return Memos(self.campaign)

    def read(self) -> list[Study]:
        ids = self.memos["studies"] or []
        return [Study.of(self.client.get(f"studies/{study_id}/")) for study_id in ids]

    def submissions(self, studies: Sequence[Study]) -> list[Json]:
        return [
            {**submission, "study_id": study.id}
            for study in studies
            if not study.draft
            for submission in self.client.each(
                "submissions/", study=study.id, ordering="started_at"
            )
        ]

    def create(self, places: int) -> Study:
        """A draft, or the study that an earlier attempt made. It is remembered before use."""
        earlier = self.memos["studies"] or []
        name = f"{self.campaign.config.name} (pairgauge {self.campaign.key}-{len(earlier) + 1})"
        found = (each for each in self.client.each("studies/") if each["internal_name"] == name)
        reply = next(found, None) or self._change("POST", "studies/", self._describe(name, places))
        study = Study.of(reply)
        self.memos.note(studies=[*earlier, study.id], current=study.id, held=False)
        return study

    def offer(self, study: Study, places: int, taken: int) -> None:
        """Recruit up to this many places in all. Being absolute, it is safe to resend."""
        if places != study.places:
            change = {"total_available_places": places}
            study = Study.of(self._change("PATCH", f"studies/{study.id}/", change))
        if study.draft:
            self._transition(study, "PUBLISH")
        elif study.status == "PAUSED" or (study.status == "AWAITING REVIEW" and taken < places):
            self._transition(study, "START")
        if self.memos["held"]:
            self.memos.note(held=False)

    def hold(self, study: Study) -> Study:
        """Let nobody new in. Those at work can finish."""
        if not study.offering:
            return study
        if study.id == self.memos["current"]:
            self.memos.note(held=True)
        if (study := self._transition(study, "PAUSE")).offering:
            raise WaitError(f"Study {study.id} is still {study.status} on Prolific.")
        return study

    def end(self, study: Study) -> None:
        """Stop it for good, which frees the money that Prolific has set aside."""
        if study.offering or study.status == "PAUSED":
            if study.id == self.memos["current"]:
                self.memos.note(current=None)
            self._transition(study, "STOP")

    def blocked_group(self) -> str:
        """The participant group that the study is closed to."""
        if not self.memos["group"]:
            config = self.campaign.config
            group = {
                "name": f"Not asked back to {config.name} (pairgauge {self.campaign.key[:8]})",
                "workspace_id": find_workspace(self.client, config),
            }
            self.memos.note(group=self._change("POST", "participant-groups/", group)["id"])
        return str(self.memos["group"])

    def _transition(self, study: Study, action: str) -> Study:
        return Study.of(self._change("POST", f"studies/{study.id}/transition/", {"action": action}))

    def _change(self, method: str, path: str, body: Json) -> Json:
        return self.client.call(method, path, body, just_before=self.before_change)

    def _describe(self, internal_name: str, places: int) -> Json:
        config = self.campaign.config
        options, question = quoting.options_of(config), config.question
        chosen = dict(options.filters)
        if config.raters.select:
            key = "participant_group_blocklist"
            chosen[key] = [*chosen.get(key, []), self.blocked_group()]
        query = "&".join(f"{name}={{{{%{name}%}}}}" for name in URL_PARAMETERS)
        sound = any(item.audio or item.video for item in self.campaign.items)
        return {
            "name": question.title or "Compare pairs",
            "internal_name": internal_name,
            # Prolific shows the description as HTML.
            "description": (
                f"You will see {config.pay.pairs_per_task} pairs, and answer one question about "
                f"each: {escape(question.prompt)}{' You will need sound.' if sound else ''}"
            ),
            "external_study_url": f"{self.url}?{query}",
            "prolific_id_option": "url_parameters",
            "total_available_places": places,
            "estimated_completion_time": quoting.minutes_estimated(config),
            "maximum_allowed_time": quoting.minutes_allowed(config),
            "reward": config.pay.reward_cents,
            # Everybody shares the code, so it proves nothing and approves nobody.
            "completion_codes": [
                {
                    "code": self.completion_code,
                    "code_type": "COMPLETED",
                    "actions": [{"action": "MANUALLY_REVIEW"}],
                }
            ],
            "submissions_config": {"max_submissions_per_participant": config.raters.max_tasks},
            "filters": [
                {"filter_id": key, f"selected_{'values' if isinstance(v, list) else 'range'}": v}
                for key, v in chosen.items()
            ],
            **({"project": options.project} if options.project else {}),
        }
