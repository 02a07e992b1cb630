"""A strict fake of Prolific's API on loopback, with seeded faults and simulated participants."""

import json
import random
import re
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass
from urllib.parse import parse_qsl

import httpx
from sqlalchemy import select
from starlette.applications import Starlette
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from pairgauge.campaign.ledger.tables import payments, submissions
from pairgauge_tasks.serving import Server
from tests.support.page import PageRater, is_thanks
from tests.support.prolific_market import LIVE, ApiError, Market, Session, new_id, require

TOKEN = "dummy-prolific-token"
# What can come back in place of Prolific's reply, from a proxy or a failing server.
GARBLED = {
    "maintenance page": HTMLResponse("<h1>Back soon</h1>"),
    "cut short": Response('{"id": "', media_type="application/json"),
    "empty": Response(),
    "no fields": JSONResponse({}),
    "wrong fields": JSONResponse({"id": None, "status": 7, "results": [None]}),
    "firewall": HTMLResponse("<h1>Checking your browser</h1>", 403),
    "no route": HTMLResponse("<h1>Not found</h1>", 404),
    "redirect": Response(status_code=302, headers={"Location": "/maintenance"}),
}
# The OpenAPI description gives these calls' errors without the `error` wrapper.
BARE_ERRORS = re.compile(
    r"\w+ (studies/|studies/\w+/(cost|submissions/counts)/|submissions/|study-cost-calculator/)"
)


@dataclass
class Faults:
    """The first three are the chance for each call, and `Crowd` draws on the last four."""

    throttled: float = 0
    server_error: float = 0
    """A 503 before the call takes effect."""
    lost_reply: float = 0
    """A 504 after it has."""
    list_delay: float = 0
    """Seconds before a new submission is listed."""
    bonus_delay: float = 0
    """Seconds before a bonus shows."""
    returns: float = 0
    """Takes a place, starts, and returns it, so that it passes to somebody else."""
    abandons: float = 0
    """Starts, and times out."""
    late: float = 0
    """Sends the answers after timing out."""
    no_answers: float = 0
    """Finishes on Prolific without doing the task."""


class FakeProlific:
    """`platform(...)` is the campaign's section, and PROLIFIC_API_TOKEN must be `TOKEN`.

    `market` has the books. `script` holds one-off faults, as (pattern of "METHOD path", fault).
    While `outage` is set, every call meets that fault. A fault may also be a key of `GARBLED`.
    """

    def __init__(self, funds=1_000_000, fee="0.428", currency="GBP", faults=None, seed=0):
        self.market, self.faults = Market(funds, fee, currency), faults or Faults()
        self.script, self.calls, self.outage = [], [], None
        self.error_headers = {}
        self.lock, self._draw = threading.RLock(), random.Random(seed)
        methods = ["GET", "POST", "PATCH", "DELETE"]
        self._app = Starlette(routes=[Route("/api/v1/{path:path}", self._serve, methods=methods)])
        self._server = Server(self._app)
        self.url = f"{self._server.url}/api/v1"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._server.close()

    @contextmanager
    def unreachable(self):
        """Connections are refused."""
        self._server.close()
        try:
            yield
        finally:
            self._server = Server(self._app, port=httpx.URL(self.url).port)

    def platform(self, **options):
        quick = {"poll_seconds": 0.05, "calls_per_second": 10_000}
        return {"kind": "prolific", "endpoint": self.url, **quick, **options}

    def take_place(self, participant=None):
        """A new submission, or None if this person can have no place."""
        participant = participant or new_id()
        with self.lock:
            for study in self.market.studies.values():
                if self.market.admits(study, participant):
                    if not self.market.vacant(study):
                        self.market.vacate(self.market.replaceable(study)[0], "TIMED-OUT")
                    session = Session(study, participant, time.time() + self.faults.list_delay)
                    self.market.sessions[session.id] = session
                    return session
        return None

    def complete(self, session, code="NOCODE", seconds=30):
        """Has no effect once the submission has timed out."""
        with self.lock:
            if session.status in LIVE:
                session.status, session.code, session.seconds = "AWAITING REVIEW", code, seconds
                self.market.wind_down(session.study)

    def leave(self, session, status):
        """`status` is RETURNED, REJECTED or TIMED-OUT."""
        with self.lock:
            self.market.vacate(session, status)

    async def _serve(self, request):
        body, call = await request.body(), f"{request.method} {request.path_params['path']}"
        with self.lock:
            self.calls.append(call)
            if (fault := self.outage or self._fault(call)) in GARBLED:
                return GARBLED[fault]
            try:
                require(request.headers.get("authorization") == f"Token {TOKEN}", "Bad token.", 401)
                require(fault != "throttled", "Too many requests.", 429)
                require(fault != "server_error", "Try again later.", 503)
                reply = self._route(call, json.loads(body) if body else {}, request)
                require(fault != "lost_reply", "The gateway timed out.", 504)
            except ApiError as error:
                fields = {"status": error.status, "error_code": 0, "title": "Error"}
                fields["detail"] = str(error)
                bare = error.status == 400 and BARE_ERRORS.fullmatch(call)
                return JSONResponse(
                    fields if bare else {"error": fields}, error.status, self.error_headers
                )
            return JSONResponse(reply, 202 if call.endswith("/pay/") else 200)

    def _fault(self, call):
        for entry in self.script:
            if re.search(entry[0], call):
                self.script.remove(entry)
                return entry[1]
        kinds = ("throttled", "server_error", "lost_reply")
        return next((k for k in kinds if self._draw.random() < getattr(self.faults, k)), None)

    def _route(self, call, body, request):
        market = self.market
        require(call.endswith("/"), "Paths end in a slash.", 404)
        match call.replace(" ", "/").split("/")[:-1]:
            case ["GET", "workspaces"]:
                return _page([{"id": key} for key in market.workspaces], request)
            case ["GET", "workspaces", key, "balance"]:
                _find(market.workspaces, key)
                return {"currency_code": market.currency, "available_balance": market.available}
            case ["GET", "projects", key]:
                owners = {p: w for w, projects in market.workspaces.items() for p in projects}
                return {"id": key, "workspace": _find(owners, key)}
            case ["POST", "study-cost-calculator"]:
                rewards = body["reward"] * body["total_available_places"]
                return {"total_cost": int(rewards * (1 + market.fee))}
            case ["GET", "studies"]:
                return _page(list(market.studies.values()), request)
            case ["POST", "studies"]:
                return market.create(body)
            case ["GET", "studies", key]:
                return market.read(_find(market.studies, key))
            case ["DELETE", "studies", key]:
                return market.delete(_find(market.studies, key))
            case ["GET", "studies", key, "cost"]:
                projected = request.query_params.get("is_projected") == "true"
                return market.cost(_find(market.studies, key), projected)
            case ["GET", "studies", key, "submissions", "counts"]:
                return market.counts(_find(market.studies, key))
            case ["PATCH", "studies", key]:
                return market.update(_find(market.studies, key), body)
            case ["POST", "studies", key, "transition"]:
                return market.transition(_find(market.studies, key), body["action"])
            case ["GET", "submissions"]:
                study = _find(market.studies, request.query_params.get("study"))
                shown = [s for s in market.sessions.values() if s.visible_at <= time.time()]
                ordering = request.query_params.get("ordering", "started_at")
                require(ordering in ("started_at", "-started_at"), "No such ordering.")
                shown.sort(key=lambda s: s.started, reverse=ordering.startswith("-"))
                return _page([s.listed() for s in shown if s.study is study], request)
            case ["GET", "submissions", key]:
                require(re.fullmatch("[0-9a-f]{24}", key), "That is not an id.")  # A guess.
                return _find(market.sessions, key).detailed()
            case ["POST", "submissions", key, "transition"]:
                require(body == {"action": "APPROVE"}, "pairgauge must only ever approve.")
                return market.approve(_find(market.sessions, key))
            case ["POST", "submissions", "bonus-payments"]:
                return market.order_bonuses(body)
            case ["POST", "bulk-bonus-payments", key, "pay"]:
                market.pay_bonuses(_find(market.orders, key), self.faults.bonus_delay)
                return "The bonuses will be paid shortly."
            case ["POST", "participant-groups"]:
                require(
                    body.get("name") and body.get("workspace_id") in market.workspaces, "Bad group."
                )
                market.groups[key := new_id()] = set()
                return {"id": key}
            case ["PATCH", "participant-groups", key]:
                _find(market.groups, key)
                market.groups[key] = set(body["participant_ids"])
                return {"id": key}
            case ["POST" | "DELETE" as method, "participant-groups", key, "participants"]:
                group = _find(market.groups, key)
                (group.update if method == "POST" else group.difference_update)(
                    body["participant_ids"]
                )
                return {"results": [{"participant_id": member} for member in group]}
        raise ApiError(404, "No such path.")


def _find(things, key):
    require(key in things, "Not found.", 404)
    return things[key]


def _page(entries, request):
    number = int(request.query_params.get("page", 1))
    size = int(request.query_params.get("page_size", 20))
    require(number == 1 or (number - 1) * size < len(entries), "Invalid page.", 404)
    more = number * size < len(entries)
    following = str(request.url.include_query_params(page=number + 1)) if more else None
    return {
        "results": entries[(number - 1) * size : number * size],
        "_links": {"next": {"href": following}},
    }


def completion_code(response):
    return re.search(r"complete\?cc=(\w+)", response.text)[1]


class Crowd:
    """Simulated participants, who behave as the fake's `faults` say.

    `thanked` has the answers of each submission that the page accepted, by its id, and `sent`
    those of any other too.
    """

    def __init__(self, fake, seed=0, **rater_options):
        self.fake, self.thanked, self.sent = fake, {}, {}
        self._draw, self._options = random.Random(seed), rater_options

    def send_one(self, participant=None, seconds=30, while_at_work=lambda: None):
        """One person's whole visit. Gives their submission, or None if there was no place."""
        fake = self.fake
        if not (session := fake.take_place(participant)):
            return None
        kinds = ("returns", "abandons", "late", "no_answers")
        habit = next((k for k in kinds if self._draw.random() < getattr(fake.faults, k)), None)
        if habit == "no_answers":
            fake.complete(session, seconds=seconds)
            return session
        rater = PageRater(session.url, **self._options)
        self.insist(rater.start)
        if not rater.pairs or habit == "returns":
            fake.leave(session, "RETURNED")
            return session
        while_at_work()
        if habit:
            fake.leave(session, "TIMED-OUT")
        if habit != "abandons":
            self.sent[session.id] = rater.answers()
            if is_thanks(response := self.insist(rater.submit)):
                self.thanked[session.id] = rater.answers()
                fake.complete(session, completion_code(response), seconds)
            elif not habit:
                fake.leave(session, "RETURNED")
        return session

    @staticmethod
    def insist(request, seconds=90):
        """Repeat a request while the page is down or failing, as its own script does."""
        deadline = time.monotonic() + seconds
        while True:
            try:
                if (response := request()).status_code < 500:
                    return response
            except httpx.TransportError:
                pass
            assert time.monotonic() < deadline, "the page did not come back"
            time.sleep(0.05)


def the_study(fake):
    [study] = fake.market.studies.values()
    return study


def to_the_end(driver, crowd):
    """Send participants until the campaign has finished, and check the books."""

    def finished():
        crowd.send_one()
        return driver.campaign.peek().state == "finished"

    driver.run_until(finished)
    check_books(driver.campaign, crowd)


def check_books(campaign, crowd):
    """By the fake's books: nobody is unpaid or paid twice; nothing is lost, open or overspent."""
    work = select(submissions.c["external_id", "raw"]).filter_by(campaign_id=campaign.id)
    with campaign.ledger.read() as connection:
        stored = {
            key: dict(parse_qsl(raw.decode())) for key, raw in connection.execute(work) if raw
        }
    assert stored == crowd.thanked, "work was lost"
    check_money(campaign, crowd.fake.market)


def check_money(campaign, market):
    """Gives the ledger's payments."""
    totals = campaign.peek()
    settled = (
        select(submissions.c.external_id, submissions.c.raw, payments.c.state, payments.c.amount)
        .join(payments)
        .where(payments.c.campaign_id == campaign.id)
    )
    with campaign.ledger.read() as connection:
        rows = connection.execute(settled).all()
    for session in market.sessions.values():
        mine = [row for row in rows if row.external_id == session.id]
        assert {row.state for row in mine} <= {"paid", "owed"}, "unpaid work"
        paid = sum(row.amount for row in mine if row.state == "paid")
        assert session.paid == paid, f"the money differs: {session}, {mine}"
    assert not market.fillable, "the study is still open"
    assert market.spent <= totals.spent, "the money differs"
    assert totals.reserved == 0, "money is still reserved"
    assert totals.budget is None or totals.spent <= totals.budget, "over budget"
    return rows


def entries(driver):
    return sorted((row.kind, row.amount, row.state) for row in driver.rows(payments))
