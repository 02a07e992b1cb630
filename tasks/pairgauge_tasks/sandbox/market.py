"""The account's money and the life of each assignment, within one transaction."""

import json
import secrets
import sqlite3
import time
from decimal import ROUND_HALF_UP, Decimal
from functools import cached_property
from random import Random
from typing import Any

from pairgauge.campaign.config.crowd import Faults
from pairgauge.money import to_cents
from pairgauge_tasks.mturk.hit_type import MASTERS, SANDBOX_MASTERS
from pairgauge_tasks.sandbox.errors import TurkError
from pairgauge_tasks.sandbox.state import OPENING_BALANCE, State

Row = sqlite3.Row
TOKEN_SECONDS = 86_400
NO_FAULTS = Faults()


def new_id() -> str:
    return f"3{secrets.token_hex(15).upper()[1:]}"


def with_fees(cents: int, places: int = 1, requirements: Any = ()) -> int:
    """Kept apart from the client's sum on purpose: each is a check on the other."""
    rate = Decimal("0.40" if places >= 10 else "0.20")
    if any(wanted["QualificationTypeId"] in (MASTERS, SANDBOX_MASTERS) for wanted in requirements):
        rate += Decimal("0.05")
    return cents + max(1, int((cents * rate).quantize(Decimal(1), ROUND_HALF_UP)))


def requirements_of(hit: Row) -> list[dict[str, Any]]:
    found: list[dict[str, Any]] = json.loads(hit["properties"])["QualificationRequirements"]
    return found


class Market:
    """The sandbox's account, HITs and assignments at one moment."""

    def __init__(self, state: State, db: sqlite3.Connection, faulty: bool) -> None:
        self.db = db
        self.now = time.time()
        self.raters, self.wanted = state.crowd(db, self.one("SELECT crowd FROM account")[0])
        self.faults = self.raters.settings.faults if faulty else NO_FAULTS
        self.visible_before = self.now - lag if (lag := self.faults.visibility_seconds) else 1e99

    def run(self, sql: str, *values: object) -> sqlite3.Cursor:
        return self.db.execute(sql, values)

    def one(self, sql: str, *values: object) -> Any:
        """The first row, or None."""
        return self.db.execute(sql, values).fetchone()

    def insert(self, table: str, **values: object) -> int:
        marks = ", ".join("?" * len(values))
        sql = f"INSERT INTO {table} ({', '.join(values)}) VALUES ({marks})"
        return self.run(sql, *values.values()).lastrowid or 0

    def hit(self, number: int) -> Row:
        found: Row = self.one("SELECT * FROM typed_hits WHERE number = ?", number)
        return found

    def question(self, hit: Row) -> str:
        return str(self.one("SELECT xml FROM questions WHERE hit = ?", hit["number"])[0])

    def strikes(self, chance: float) -> bool:
        """Whether a fault with this chance hits the current call."""
        return chance > 0 and self._fault_rng.random() < chance

    @cached_property
    def _fault_rng(self) -> Random:
        (call,) = self.run("UPDATE account SET calls = calls + 1 RETURNING calls").fetchall()[0]
        return Random(f"{self.raters.seed} call {call}")

    def earlier_result(self, kind: str, token: str | None) -> str | None:
        sql = "SELECT result FROM tokens WHERE kind = ? AND token = ? AND created > ?"
        found = self.one(sql, kind, token, self.now - TOKEN_SECONDS)
        return str(found[0]) if found else None

    def refuse_repeat(self, kind: str, token: str | None) -> None:
        if request_id := self.earlier_result(kind, token):
            raise TurkError(
                "DuplicateRequest",
                f'The idempotency token "{token}" was already used by the request {request_id}.',
            )

    def remember_token(self, kind: str, token: str | None, result: str) -> bool:
        """False if the token is forgotten at once."""
        if token is not None and self.strikes(self.faults.expired_tokens):
            return False
        if token is not None:
            self.run("REPLACE INTO tokens VALUES (?, ?, ?, ?)", kind, token, result, self.now)
        return True

    def available(self) -> int:
        balance, short_since = self.one("SELECT balance, short_since FROM account")
        funds = self.faults.funds
        if funds is None or (short_since and self.now >= short_since + self.faults.top_up_seconds):
            return int(balance)
        return max(0, int(balance) - OPENING_BALANCE + to_cents(funds))

    def debit(self, cents: int) -> None:
        if cents > self.available():
            raise TurkError(
                "InsufficientFunds",
                "This Requester has insufficient funds in their account to complete this "
                "transaction.",
            )
        self.credit(-cents)

    def credit(self, cents: int) -> None:
        if cents:
            self.run("UPDATE account SET balance = balance + ?", cents)

    def expire(self, hit: Row) -> None:
        """Release the money for open places. Accepted work keeps its own."""
        if hit["live"]:
            sql = "UPDATE hits SET live = 0, expires = min(expires, ?) WHERE number = ?"
            self.run(sql, self.now, hit["number"])
            self.credit((hit["places"] - hit["taken"]) * hit["cost"])

    def accept(self, hit: Row, worker: str, at: float, **plan: object) -> None:
        """Unless the plan says otherwise, the assignment is abandoned at its deadline."""
        plan = {"id": new_id(), "due": at + hit["duration"], **plan}
        self.insert(
            "assignments", hit=hit["number"], worker=worker, status="Accepted", accepted=at, **plan
        )
        self._count(hit["number"], taken=1, pending=1)

    def submit(self, assignment: Row, answer: str, at: float) -> None:
        approval = at + self.hit(assignment["hit"])["approval_delay"]
        self._move(assignment, status="Submitted", answer=answer, submitted=at, due=approval)
        self._count(assignment["hit"], pending=-1)

    def give_back(self, assignment: Row) -> None:
        self._move(assignment, status="Returned", due=None)
        self._count(assignment["hit"], taken=-1, pending=-1)
        if not (hit := self.hit(assignment["hit"]))["live"]:
            self.credit(hit["cost"])

    def review(self, assignment: Row, status: str, feedback: str | None, at: float) -> None:
        """An approval spends the money that was held, and a rejection releases it."""
        if assignment["status"] == "Rejected":
            self.debit(self.hit(assignment["hit"])["cost"])
        else:
            self._count(assignment["hit"], reviewed=1)
        if status == "Rejected":
            self.credit(self.hit(assignment["hit"])["cost"])
        self._move(assignment, status=status, feedback=feedback, reviewed=at, due=None)

    def _move(self, assignment: Row, **values: object) -> None:
        changes = ", ".join(f"{column} = ?" for column in values)
        sql = f"UPDATE assignments SET {changes} WHERE number = ?"
        self.run(sql, *values.values(), assignment["number"])

    def _count(self, hit: int, **more: int) -> None:
        changes = ", ".join(f"{column} = {column} + ?" for column in more)
        self.run(f"UPDATE hits SET {changes} WHERE number = ?", *more.values(), hit)
