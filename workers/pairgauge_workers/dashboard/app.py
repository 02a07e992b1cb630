"""The dashboard's routes."""

import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined
from prometheus_client import CONTENT_TYPE_LATEST
from sqlalchemy import select
from sqlalchemy.exc import OperationalError
from starlette.applications import Starlette
from starlette.background import BackgroundTask
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.ledger.database import Ledger
from pairgauge.campaign.ledger.tables import changes
from pairgauge.campaign.quality.exclusion import set_excluded
from pairgauge.campaign.records import control, queue
from pairgauge.campaign.views.attention import with_reason_apart
from pairgauge.errors import InputError, PairgaugeError
from pairgauge.results.summary import Summary
from pairgauge_workers.dashboard import files
from pairgauge_workers.dashboard.access import Access
from pairgauge_workers.dashboard.chart import error_chart
from pairgauge_workers.dashboard.metrics import exposition
from pairgauge_workers.facts import facts, headline, moment
from pairgauge_workers.monitor import Follower, observe, still_on_offer
from pairgauge_workers.step_loop import run_due_steps

ACTIONS = {"pause": control.pause, "resume": control.resume, "stop": control.stop}
CHANGES_SHOWN = 10
WORKERS_HEAD_START_SECONDS = 3
HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": (
        "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:; "
        "frame-ancestors 'none'; form-action 'self'"
    ),
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
Endpoint = Callable[[Request], Response]


def dashboard(ledger: Ledger, token: str, campaign_files: Mapping[str, Path] = {}) -> Starlette:
    """`campaign_files`, by the campaign's name, complete the commands in the pages' advice."""
    access = Access(token)
    site = _Site(Follower(ledger), access, campaign_files)
    reading = {
        "/": site.campaigns,
        "/campaigns/{name}": site.campaign,
        "/campaigns/{name}/raters": site.raters,
        "/campaigns/{name}/files/{file:path}": site.file,
        "/metrics": site.metrics,
    }
    acting = {
        "/campaigns/{name}/export": site.export,
        "/campaigns/{name}/retry": site.retry,
        "/campaigns/{name}/raters/{action}": site.judge,
        "/campaigns/{name}/{action}": site.steer,
    }
    return Starlette(
        routes=[
            *(Route(path, _guarded(access, to)) for path, to in reading.items()),
            *(Route(path, _guarded(access, to), methods=["POST"]) for path, to in acting.items()),
            Route("/healthz", site.health),
            Mount("/static", StaticFiles(directory=Path(__file__).parent / "static")),
        ],
        exception_handlers={OperationalError: _ledger_is_down, PairgaugeError: _explain},
    )


class _Site:
    def __init__(self, ledger: Follower, access: Access, named: Mapping[str, Path]) -> None:
        self._ledger, self._access, self._campaign_files = ledger, access, named
        self._templates = Environment(
            loader=PackageLoader("pairgauge_workers.dashboard"),
            autoescape=True,
            undefined=StrictUndefined,
        )
        self._templates.globals.update(
            facts=facts,
            headline=headline,
            moment=moment,
            is_private=files.is_private,
            with_reason_apart=with_reason_apart,
            key=access.key,
        )

    def campaigns(self, _request: Request) -> Response:
        return self._page("campaigns.html", summaries=self._summaries())

    def campaign(self, request: Request) -> Response:
        shown = self._named(request)
        summary = self._observe(shown)
        latest = select(changes).filter_by(campaign_id=shown.id).order_by(changes.c.id.desc())
        with shown.ledger.read() as connection:
            history = connection.execute(latest.limit(CHANGES_SHOWN)).all()
        return self._page(
            "campaign.html",
            summary=summary,
            files={name: file.stat() for name, file in files.listing(shown, summary).items()},
            chart=error_chart(summary),
            changes=history,
            refused="refused" in request.query_params,
        )

    def raters(self, request: Request) -> Response:
        """A page of its own that is not refreshed, because it may have to fit."""
        from pairgauge.campaign.study_cache import StudyCache
        from pairgauge.campaign.views.raters import weighted_overview

        shown = self._named(request)
        summary, at = self._observe(shown), time.time()
        table = weighted_overview(shown, StudyCache(shown).study().estimate())
        rows = table.astype(object).where(table.notna(), None).to_dict("records")
        return self._page("raters.html", summary=summary, raters=rows, at=at)

    def file(self, request: Request) -> Response:
        shown, name = self._named(request), request.path_params["file"]
        if files.is_private(name) and not self._access.has_token(request):
            raise HTTPException(403, "This file can name people. Open it in the campaign's folder.")
        if file := files.listing(shown, self._observe(shown)).get(name):
            return files.served(file, HEADERS)
        raise HTTPException(404, "There is no such result file.")

    def export(self, request: Request) -> Response:
        files.renew(chosen := self._named(request))
        return self._back(chosen, "/files/report.html")

    def retry(self, request: Request) -> Response:
        chosen = self._named(request)
        with chosen.write() as connection:
            queue.retry(connection, chosen)
        return self._back(chosen)

    def judge(self, request: Request) -> Response:
        if (action := request.path_params["action"]) not in ("exclude", "restore"):
            raise HTTPException(404, "There is no such action.")
        chosen, rater = self._named(request), request.query_params.get("rater", "")
        set_excluded(chosen, [rater], action == "exclude")
        # A finished campaign writes its results again, and may have no runner to do so.
        rewriting = BackgroundTask(run_due_steps, chosen.refreshed())
        is_ending = chosen.peek().state == "stopping"
        return self._back(chosen, "/raters", f"#{quote(rater)}", rewriting if is_ending else None)

    def steer(self, request: Request) -> Response:
        if (action := ACTIONS.get(request.path_params["action"])) is None:
            raise HTTPException(404, "There is no such action.")
        chosen = self._named(request)
        try:
            action(chosen, request.query_params.get("seen"))
        except control.StateChangedError:
            return self._back(chosen, ending="&refused")
        withdrawal = None if action is control.resume else BackgroundTask(_withdraw, chosen)
        return self._back(chosen, afterwards=withdrawal)

    def metrics(self, _request: Request) -> Response:
        return Response(exposition(self._summaries()), media_type=CONTENT_TYPE_LATEST)

    def health(self, request: Request) -> Response:
        """It needs no token, so it gives no reason."""
        try:
            with self._ledger().read() as connection:
                connection.execute(select(changes.c.id).limit(1))
        except PairgaugeError as error:
            return _ledger_is_down(request, error)
        return PlainTextResponse("ok")

    def _page(self, template: str, **values: Any) -> Response:
        text, access = self._templates.get_template(template).render(values), self._access
        response = HTMLResponse(text, headers=HEADERS)
        response.set_cookie(access.cookie_name, access.cookie, httponly=True, samesite="strict")
        return response

    def _back(
        self,
        to: Campaign,
        page: str = "",
        ending: str = "",
        afterwards: BackgroundTask | None = None,
    ) -> Response:
        address = f"/campaigns/{to.config.name}{page}?key={self._access.key}{ending}"
        return RedirectResponse(address, 303, background=afterwards)

    def _named(self, request: Request) -> Campaign:
        if campaign := Campaign.find(self._ledger(), request.path_params["name"]):
            return campaign
        raise HTTPException(404, "There is no such campaign.")

    def _observe(self, campaign: Campaign) -> Summary:
        return observe(campaign, self._campaign_files.get(campaign.config.name))

    def _summaries(self) -> list[Summary]:
        return [self._observe(each) for each in Campaign.all(self._ledger())]


def _withdraw(campaign: Campaign) -> None:
    """Workers go first, since this process may lack their credentials or their disk."""
    if observe(campaign).get("workers"):
        time.sleep(WORKERS_HEAD_START_SECONDS)
        if not still_on_offer(campaign):
            return
    run_due_steps(campaign)


def _guarded(access: Access, endpoint: Endpoint) -> Endpoint:
    def guarded(request: Request) -> Response:
        if not access.allows(request):
            advice = "This needs the token. Open the link that `pairgauge serve` printed."
            raise HTTPException(401, advice, {"WWW-Authenticate": "Bearer"})
        return endpoint(request)

    return guarded


def _ledger_is_down(_request: Request, _error: Exception) -> Response:
    return PlainTextResponse("The ledger cannot be reached.", 503)


def _explain(_request: Request, error: Exception) -> Response:
    return PlainTextResponse(str(error), 400 if isinstance(error, InputError) else 503, HEADERS)
