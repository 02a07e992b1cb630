"""The state and rules of a strict stand-in for Prolific, written from its documentation.

It keeps its own books, in pence, and shares no code with the client.
"""

import secrets
import time
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime
from decimal import Decimal, InvalidOperation

HOLDING = ("RESERVED", "ACTIVE", "AWAITING REVIEW", "APPROVED")
LIVE = ("RESERVED", "ACTIVE")
REQUIRED = {
    "name": str,
    "description": str,
    "external_study_url": str,
    "prolific_id_option": str,
    "total_available_places": int,
    "estimated_completion_time": int,
    "reward": int,
    "completion_codes": list,
}
OPTIONAL = {"project", "internal_name", "filters", "maximum_allowed_time", "submissions_config"}


class ApiError(Exception):
    def __init__(self, status, detail):
        super().__init__(detail)
        self.status = status


def require(condition, detail, status=400):
    if not condition:
        raise ApiError(status, detail)


def new_id():
    return secrets.token_hex(12)


@dataclass
class Session:
    """A submission."""

    study: dict
    participant: str
    visible_at: float
    id: str = field(default_factory=new_id)
    status: str = "ACTIVE"
    started: float = field(default_factory=time.time)
    seconds: int | None = None
    code: str | None = None
    bonuses: list = field(default_factory=list)
    """Each one's amount, and when it comes to show."""

    @property
    def url(self):
        values = {
            "PROLIFIC_PID": self.participant,
            "STUDY_ID": self.study["id"],
            "SESSION_ID": self.id,
        }
        url = self.study["external_study_url"]
        for name, value in values.items():
            url = url.replace(f"{{{{%{name}%}}}}", value)
        return url

    @property
    def paid(self):
        reward = self.study["reward"] if self.status == "APPROVED" else 0
        return reward + sum(amount for amount, _ in self.bonuses)

    def _common(self):
        started = datetime.fromtimestamp(self.started, UTC).isoformat().replace("+00:00", "Z")
        return {"id": self.id, "status": self.status, "started_at": started}

    def listed(self):
        names = {"participant_id": self.participant, "study_code": self.code}
        return {**self._common(), **names, "time_taken": self.seconds}

    def detailed(self):
        return {
            **self._common(),
            "participant": self.participant,
            "entered_code": self.code,
            "study_id": self.study["id"],
            "bonus_payments": [amount for amount, at in self.bonuses if at <= time.time()],
        }


class Market:
    def __init__(self, funds, fee, currency):
        self.funds, self.fee, self.currency = funds, Decimal(fee), currency
        self.workspaces = {new_id(): [new_id()]}
        """Project ids by workspace."""
        self.studies, self.sessions, self.orders, self.groups = {}, {}, {}, {}

    def with_fee(self, pence):
        return int(pence * (1 + self.fee))

    def of(self, study, statuses):
        return [s for s in self.sessions.values() if s.study is study and s.status in statuses]

    def vacant(self, study):
        return study["total_available_places"] - len(self.of(study, HOLDING))

    @property
    def fillable(self):
        """Places that somebody could take at this moment."""
        return sum(self.vacant(s) for s in self.studies.values() if s["status"] == "ACTIVE")

    @property
    def spent(self):
        """With fees."""
        rewards = [s.study["reward"] for s in self.sessions.values() if s.status == "APPROVED"]
        bonuses = [amount for s in self.sessions.values() for amount, _ in s.bonuses]
        return sum(map(self.with_fee, rewards + bonuses))

    @property
    def available(self):
        committed = 0
        for study in self.studies.values():
            places = len(self.of(study, (*LIVE, "AWAITING REVIEW")))
            if study["status"] not in ("UNPUBLISHED", "COMPLETED"):
                places += self.vacant(study)
            committed += places * self.with_fee(study["reward"])
        return self.funds - self.spent - committed

    def afford(self, pence):
        require(pence <= self.available, "Insufficient funds in the workspace.")

    def create(self, body):
        for name, kind in REQUIRED.items():
            require(type(body.get(name)) is kind and body[name], f"{name} is missing or wrong.")
        require(set(body) <= OPTIONAL | set(REQUIRED), "Unknown field.")
        minutes, minimum = body["estimated_completion_time"], {"GBP": 600, "USD": 800}
        require(body["reward"] * 60 >= minimum[self.currency] * minutes, "The reward is too low.")
        shortest = 2 + 2 * minutes + 2 * minutes**0.5
        require(body.get("maximum_allowed_time", shortest) >= shortest, "Too little time allowed.")
        for code in body["completion_codes"]:
            require(set(code) == {"code", "code_type", "actions"}, "A completion code is wrong.")
        for rule in body.get("filters", []):
            require(
                set(rule) - {"selected_values", "selected_range"} == {"filter_id"}, "Bad filter."
            )
        study = {"internal_name": None, **body, "id": new_id(), "status": "UNPUBLISHED"}
        self.studies[study["id"]] = study
        return study

    def update(self, study, body):
        require(set(body) == {"total_available_places"}, "Only the places can change.")
        more = body["total_available_places"] - study["total_available_places"]
        if study["status"] != "UNPUBLISHED":
            require(more >= 0, "The number of places cannot decrease.")
            reopened = self.vacant(study) if study["status"] == "COMPLETED" else 0
            self.afford((more + reopened) * self.with_fee(study["reward"]))
            if more and study["status"] in ("COMPLETED", "AWAITING REVIEW"):
                study["status"] = "ACTIVE"
        study.update(body)
        return study

    def transition(self, study, action):
        moves = {
            "PUBLISH": (["UNPUBLISHED"], "ACTIVE"),
            "PAUSE": (["ACTIVE"], "PAUSED"),
            "START": (["PAUSED", "AWAITING REVIEW"], "ACTIVE"),
            "STOP": (["ACTIVE", "PAUSED"], "COMPLETED"),
        }
        sources, target = moves.get(action, ([], None))
        require(study["status"] in sources, f"Cannot {action} a study that is {study['status']}.")
        if action == "PUBLISH":
            self.afford(study["total_available_places"] * self.with_fee(study["reward"]))
        study["status"] = target
        return self.wind_down(study)

    def wind_down(self, study):
        over = not self.vacant(study) and not self.of(study, LIVE)
        if over and study["status"] in ("ACTIVE", "AWAITING REVIEW"):
            waiting = self.of(study, ["AWAITING REVIEW"])
            study["status"] = "AWAITING REVIEW" if waiting else "COMPLETED"
        return study

    def approve(self, session):
        if session.status != "APPROVED":
            require(session.status == "AWAITING REVIEW", f"The submission is {session.status}.")
            session.status = "APPROVED"
            self.wind_down(session.study)
        return session.detailed()

    def order_bonuses(self, body):
        lines = []
        for line in body["csv_bonuses"].splitlines():
            submission, _, pounds = line.partition(",")
            session = self.sessions.get(submission)
            require(session and session.study["id"] == body["study_id"], "No such submission.")
            try:
                pence = Decimal(pounds) * 100
            except InvalidOperation:
                raise ApiError(400, "An amount is not a number.") from None
            require(pence > 0 and pence % 1 == 0, "An amount is not whole pence.")
            lines.append((session, int(pence)))
        self.orders[order := new_id()] = lines
        return {"id": order, "total_amount": sum(self.with_fee(pence) for _, pence in lines)}

    def pay_bonuses(self, lines, delay):
        """Pays again each time that it is called."""
        self.afford(sum(self.with_fee(pence) for _, pence in lines))
        for session, pence in lines:
            session.bonuses.append((pence, time.time() + delay))

    def admits(self, study, participant):
        groups = [
            group
            for rule in study.get("filters", [])
            if rule["filter_id"] == "participant_group_blocklist"
            for group in rule["selected_values"]
        ]
        mine = Counter(s.status for s in self.of(study, HOLDING) if s.participant == participant)
        most = study.get("submissions_config", {}).get("max_submissions_per_participant", 1)
        return (
            study["status"] == "ACTIVE"
            and self.vacant(study) > 0
            and not any(participant in self.groups[group] for group in groups)
            and not any(mine[status] for status in LIVE)
            and (most == -1 or mine.total() < most)
        )
