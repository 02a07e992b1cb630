"""The state and rules of a strict stand-in for Prolific, written from its documentation.

It keeps its own books, in pence, and shares no code with the client. Replies hold only what the
OpenAPI description promises. Rules from the help centre name their article, and guesses say so.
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
OPTIONAL = {
    "project",
    "internal_name",
    "filters",
    "maximum_allowed_time",
    "submissions_config",
    "peripheral_requirements",
}
FILTERS = {"fluent-languages", "approval_rate", "participant_group_blocklist"}
ENDED = ("AWAITING REVIEW", "COMPLETED")


class ApiError(Exception):
    def __init__(self, status, detail):
        super().__init__(detail)
        self.status = status


def require(condition, detail, status=400):
    if not condition:
        raise ApiError(status, detail)


def new_id():
    return secrets.token_hex(12)


def _timestamp(moment):
    return datetime.fromtimestamp(moment, UTC).isoformat().replace("+00:00", "Z")


@dataclass
class Session:
    """A submission."""

    study: dict
    participant: str
    visible_at: float
    id: str = field(default_factory=new_id)
    status: str = "ACTIVE"
    started: float = field(default_factory=lambda: time.time())  # The clock may be patched.
    seconds: int | None = None
    code: str | None = None
    bonuses: list = field(default_factory=list)
    """Each one's amount, and when it comes to show."""
    adjustment: int = 0
    """No reply about the submission shows it."""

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
    def reward(self):
        return self.study["reward"] + self.adjustment if self.status == "APPROVED" else 0

    @property
    def paid(self):
        return self.reward + sum(amount for amount, _ in self.bonuses)

    @property
    def overdue(self):
        allowed = 60 * self.study["maximum_allowed_time"]
        return self.status in LIVE and time.time() - self.started > allowed

    def _common(self):
        return {
            "id": self.id,
            "status": self.status,
            "started_at": _timestamp(self.started),
            "completed_at": self.seconds and _timestamp(self.started + self.seconds),
        }

    def listed(self):
        names = {"participant_id": self.participant, "study_code": self.code}
        return {**self._common(), **names, "has_siblings": False}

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
        self.vat = Decimal(0)
        """On fees. It is the workspace's (bf1a70), and the calculator knows no workspace."""
        self.replaces_overdue = True
        """A newcomer "could" take an overdue person's place (360009094694), so try both ways."""
        self.publishing_reads = 0
        """How often a new study is still read as PUBLISHING."""
        self._stopped = set()

    def with_fee(self, pence):
        return int(pence * (1 + self.fee * (1 + self.vat)))

    def of(self, study, statuses):
        return [s for s in self.sessions.values() if s.study is study and s.status in statuses]

    def vacant(self, study):
        return study["total_available_places"] - len(self.of(study, HOLDING))

    def replaceable(self, study):
        return [s for s in self.of(study, LIVE) if s.overdue and self.replaces_overdue]

    def open_places(self, study):
        recruiting = study["status"] == "ACTIVE"
        return self.vacant(study) + len(self.replaceable(study)) if recruiting else 0

    @property
    def fillable(self):
        """Places that somebody could take at this moment."""
        return sum(map(self.open_places, self.studies.values()))

    @property
    def spent(self):
        """With fees."""
        rewards = [s.reward for s in self.sessions.values()]
        bonuses = [amount for s in self.sessions.values() for amount, _ in s.bonuses]
        return sum(map(self.with_fee, rewards + bonuses))

    @property
    def available(self):
        committed = 0
        for study in self.studies.values():
            places = len(self.of(study, (*LIVE, "AWAITING REVIEW")))
            if study["status"] not in ("UNPUBLISHED", *ENDED):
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
            require(rule["filter_id"] in FILTERS, f"There is no filter {rule['filter_id']}.")
        needs = set(body.get("peripheral_requirements", ()))
        require(needs <= {"audio", "camera", "download", "microphone"}, "Bad requirement.")
        study = {**body, "id": new_id(), "status": "UNPUBLISHED"}
        self.studies[study["id"]] = study
        return study

    def read(self, study):
        if study["status"] == "PUBLISHING":
            self.publishing_reads -= 1
            if self.publishing_reads < 0:
                study["status"] = "ACTIVE"
        return study

    def delete(self, study):
        require(study["status"] == "UNPUBLISHED", "Only a draft can be deleted.")
        del self.studies[study["id"]]
        return {}

    def update(self, study, body):
        """More places reopen a study that has ended, even one that was stopped."""
        changeable = {"internal_name", "total_available_places", "submissions_config"}
        require(set(body) <= changeable, "That is fixed.")
        require(study["status"] != "PUBLISHING", "The study is being published.")  # A guess.
        more = (study | body)["total_available_places"] - study["total_available_places"]
        if study["status"] != "UNPUBLISHED":
            require(more >= 0, "The number of places cannot decrease.")
            reopens = more and study["status"] in ENDED
            places = more + (self.vacant(study) if reopens else 0)
            self.afford(places * self.with_fee(study["reward"]))
            if reopens:
                study["status"] = "ACTIVE"
                self._stopped.discard(study["id"])
        study.update(body)
        return study

    def transition(self, study, action):
        moves = {
            "PUBLISH": (["UNPUBLISHED"], "PUBLISHING" if self.publishing_reads > 0 else "ACTIVE"),
            "PAUSE": (["ACTIVE"], "PAUSED"),
            "START": (["PAUSED"], "ACTIVE"),
            "STOP": (["ACTIVE", "PAUSED"], "COMPLETED"),
        }
        sources, target = moves.get(action, ([], None))
        require(study["status"] in sources, f"Cannot {action} a study that is {study['status']}.")
        if action == "PUBLISH":
            self.afford(study["total_available_places"] * self.with_fee(study["reward"]))
        if action == "STOP":
            self._stopped.add(study["id"])
        study["status"] = target
        return self.wind_down(study)

    def wind_down(self, study):
        """A study that is full or stopped awaits review while any submission does (ed5610)."""
        full = not self.vacant(study) and not self.of(study, LIVE)
        if study["status"] in ENDED or (full and study["status"] == "ACTIVE"):
            waiting = self.of(study, ["AWAITING REVIEW"])
            study["status"] = "AWAITING REVIEW" if waiting else "COMPLETED"
        return study

    def vacate(self, session, status):
        """A return or a rejection pauses a study that was full (ed5610)."""
        require(session.status != "APPROVED", "An approval is final.")
        study, session.status = session.study, status
        if study["status"] == "AWAITING REVIEW" and study["id"] not in self._stopped:
            study["status"] = "PAUSED"
        self.wind_down(study)

    def counts(self, study):
        found = Counter(s.status for s in self.sessions.values() if s.study is study)
        return {**found, "TOTAL": found.total()}

    def cost(self, study, projected):
        """That work awaiting review and adjustments count as rewards is a guess."""
        mine = [s for s in self.sessions.values() if s.study is study]
        unpaid = len(self.of(study, ["AWAITING REVIEW"]))
        if projected:
            unpaid = study["total_available_places"] - len(self.of(study, ["APPROVED"]))
        rewards = sum(s.reward for s in mine) + unpaid * study["reward"]
        bonuses = sum(amount for s in mine for amount, _ in s.bonuses)
        return {"rewards": self._breakdown(rewards), "bonuses": self._breakdown(bonuses)}

    def _breakdown(self, pence):
        fees = int(pence * self.fee)
        parts = {"rewards": pence, "fees": fees, "tax": self.with_fee(pence) - pence - fees}
        return {name: {"amount": part, "currency": self.currency} for name, part in parts.items()}

    def adjust(self, study, pence):
        """What the researcher does on the website about an underpaying study (4dd6a0)."""
        for session in self.of(study, ["APPROVED"]):
            session.adjustment += pence

    def approve(self, session):
        """No source says whether other submissions can be approved, so none can."""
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
            self.open_places(study) > 0
            and not any(participant in self.groups[group] for group in groups)
            and not any(mine[status] for status in LIVE)
            and (most == -1 or mine.total() < most)
        )
