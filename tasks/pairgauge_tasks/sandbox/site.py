"""The worker site, where a person lists, previews, accepts and submits HITs."""

import json
import re
import secrets
import time
from collections.abc import Iterator
from itertools import islice
from typing import Any
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import BaseRoute, Route

from pairgauge.campaign.platform import SIMULATED_PREFIX
from pairgauge_tasks.mturk.documents import question_html, read_answers, write_answers
from pairgauge_tasks.page.form import same_answers
from pairgauge_tasks.page.media import media_response
from pairgauge_tasks.sandbox.eligibility import qualifies
from pairgauge_tasks.sandbox.market import Market, Row, requirements_of
from pairgauge_tasks.sandbox.simulation import open_market, recruit
from pairgauge_tasks.sandbox.state import State

COOKIE = "sandbox_worker"
PREVIEW = "ASSIGNMENT_ID_NOT_AVAILABLE"
WORKER_ID = re.compile(f"(?!{SIMULATED_PREFIX})A[A-Z0-9]{{1,63}}")
MEDIA_NAME = re.compile(r"\w{1,100}(\.\w{1,10})?", flags=re.ASCII)
MOST_LISTED = 100
MOST_FIELDS = 5000
_TEMPLATES = Environment(
    loader=PackageLoader("pairgauge_tasks.sandbox"), autoescape=True, undefined=StrictUndefined
)


class Site:
    """The worker site's routes."""

    def __init__(self, state: State) -> None:
        self._state = state

    def routes(self) -> list[BaseRoute]:
        return [
            Route("/", self.list_hits),
            Route("/worker", self.sign_in, methods=["POST"]),
            Route("/hits/{hit}", self.show_hit),
            Route("/hits/{hit}/question", self.show_question),
            Route("/hits/{hit}/accept", self.accept, methods=["POST"]),
            Route("/hits/{hit}/return", self.give_back, methods=["POST"]),
            Route("/mturk/externalSubmit", self.submit, methods=["POST"]),
            Route("/media/{name}", self.show_media),
        ]

    def list_hits(self, request: Request) -> Response:
        worker = _worker(request)
        with open_market(self._state) as market:
            sql = (
                "SELECT hit FROM assignments WHERE due IS NOT NULL AND status = 'Accepted' "
                "AND worker = ?"
            )
            accepted = [_facts(market.hit(row[0])) for row in market.run(sql, worker).fetchall()]
            offered = [_facts(hit) for hit in islice(_on_offer(market, worker), MOST_LISTED)]
        page = _render("hits.html", worker=worker, accepted=accepted, offered=offered)
        return _signed_in(page, worker)

    async def sign_in(self, request: Request) -> Response:
        async with request.form(max_files=0) as form:
            worker = str(form.get("worker", "")).strip().upper()
        if not WORKER_ID.fullmatch(worker):
            raise HTTPException(400, "A worker id is an A and then up to 63 letters or digits.")
        return _signed_in(RedirectResponse("/", 303), worker)

    def show_hit(self, request: Request) -> Response:
        worker = _worker(request)
        with open_market(self._state) as market:
            hit = _viewable(market, request, worker)
            work, obstacle = _work_on(market, hit, worker), _obstacle(market, hit, worker)
        query = {"assignmentId": PREVIEW, "hitId": hit["id"]}
        deadline = None
        if work is not None and work["status"] == "Accepted":
            deadline = time.strftime("%H:%M", time.localtime(work["due"]))
            site = str(request.base_url).rstrip("/")
            query |= {"assignmentId": work["id"], "workerId": worker, "turkSubmitTo": site}
        frame = f"/hits/{hit['id']}/question?{urlencode(query)}"
        page = _render(
            "hit.html",
            hit=_facts(hit),
            frame=frame,
            worker=worker,
            deadline=deadline,
            obstacle=obstacle,
        )
        return _signed_in(page, worker)

    def show_question(self, request: Request) -> Response:
        with open_market(self._state) as market:
            html = question_html(market.question(_viewable(market, request, _worker(request))))
        if not html:
            raise HTTPException(404, "The sandbox can show an HTMLQuestion only.")
        return HTMLResponse(html)

    def show_media(self, request: Request) -> Response:
        name = request.path_params["name"]
        if not (MEDIA_NAME.fullmatch(name) and (source := self._state.media / name).is_file()):
            raise HTTPException(404, "There is no such file.")
        return media_response(self._state.folder / "served" / name, source.read_bytes)

    def accept(self, request: Request) -> Response:
        worker = _worker(request)
        with open_market(self._state) as market:
            hit = _viewable(market, request, worker)
            work = _work_on(market, hit, worker)
            if work is None or work["status"] != "Accepted":
                if obstacle := _obstacle(market, hit, worker):
                    raise HTTPException(409, obstacle)
                market.accept(hit, worker, market.now)
        return _signed_in(RedirectResponse(f"/hits/{hit['id']}", 303), worker)

    def give_back(self, request: Request) -> Response:
        worker = _worker(request)
        with open_market(self._state) as market:
            hit = _viewable(market, request, worker)
            work = _work_on(market, hit, worker)
            if work is not None and work["status"] == "Accepted":
                market.give_back(work)
                recruit(market, hit["number"], market.now)
        return RedirectResponse("/", 303)

    async def submit(self, request: Request) -> Response:
        async with request.form(max_files=0, max_fields=MOST_FIELDS) as form:
            fields = {name: str(value) for name, value in form.items() if name != "hitId"}
        assignment_id = fields.pop("assignmentId", "")
        with open_market(self._state) as market:
            sql = "SELECT * FROM assignments WHERE id = ? AND status != 'Returned'"
            work = market.one(sql, assignment_id)
            if work is None or request.cookies.get(COOKIE, work["worker"]) != work["worker"]:
                raise HTTPException(400, "You have not accepted this HIT, or its time has run out.")
            if not fields:
                raise HTTPException(400, "The form holds no answer.")
            answer = write_answers(fields)
            if work["status"] == "Accepted":
                market.submit(work, answer, market.now)
            elif not same_answers(read_answers(answer), read_answers(work["answer"])):
                raise HTTPException(
                    409,
                    "Your changes were not saved. This HIT had been submitted already, and the "
                    "answers that were sent first are the ones that count.",
                )
        return _render("notice.html", heading="Submitted", text="Your answers are saved.")


def show_error(_: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    return _render("notice.html", error.status_code, heading="That did not work", text=error.detail)


def _render(template: str, status: int = 200, **values: Any) -> Response:
    html = _TEMPLATES.get_template(template).render(values)
    return HTMLResponse(html, status, {"Cache-Control": "no-store"})


def _worker(request: Request) -> str:
    named = request.cookies.get(COOKIE, "")
    return named if WORKER_ID.fullmatch(named) else f"A{secrets.token_hex(6).upper()}"


def _signed_in(response: Response, worker: str) -> Response:
    response.set_cookie(COOKIE, worker, httponly=True)
    return response


def _facts(hit: Row) -> dict[str, Any]:
    return {"id": hit["id"], **json.loads(hit["properties"])}


def _on_offer(market: Market, worker: str) -> Iterator[Row]:
    rows = market.run("SELECT * FROM typed_hits WHERE live AND taken < places ORDER BY number")
    return (hit for hit in rows.fetchall() if not _obstacle(market, hit, worker))


def _viewable(market: Market, request: Request, worker: str) -> Row:
    sql = "SELECT * FROM typed_hits WHERE id = ? AND status != 'Disposed'"
    hit: Row | None = market.one(sql, request.path_params["hit"])
    if hit is None:
        raise HTTPException(404, "There is no such HIT.")
    guards = [
        wanted
        for wanted in requirements_of(hit)
        if wanted.get("RequiredToPreview") or "Preview" in wanted.get("ActionsGuarded", "")
    ]
    if not (_work_on(market, hit, worker) or qualifies(market, worker, guards)):
        raise HTTPException(403, "You do not have the qualifications to see this HIT.")
    return hit


def _work_on(market: Market, hit: Row, worker: str) -> Row | None:
    sql = "SELECT * FROM assignments WHERE hit = ? AND worker = ? AND status != 'Returned'"
    work: Row | None = market.one(sql, hit["number"], worker)
    return work


def _obstacle(market: Market, hit: Row, worker: str) -> str | None:
    """Why the worker cannot accept the HIT."""
    if _work_on(market, hit, worker):
        return "You have done this HIT already."
    if hit["status"] != "Assignable":
        return "This HIT is no longer on offer."
    if not qualifies(market, worker, requirements_of(hit)):
        return "You do not have the qualifications for this HIT."
    return None
