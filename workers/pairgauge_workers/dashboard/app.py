"""The dashboard's routes."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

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
from pairgauge.campaign.records import control
from pairgauge_workers.dashboard.access import Access
from pairgauge_workers.dashboard.chart import error_chart
from pairgauge_workers.dashboard.metrics import exposition
from pairgauge_workers.facts import facts, headline, moment
from pairgauge_workers.monitor import observe, still_on_offer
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


def dashboard(ledger: Ledger, token: str) -> Starlette:
    access = Access(token)
    templates = Environment(
        loader=PackageLoader("pairgauge_workers.dashboard"),
        autoescape=True,
        undefined=StrictUndefined,
    )
    templates.globals.update(facts=facts, headline=headline, moment=moment, key=access.form_key)

    def page(template: str, **values: Any) -> Response:
        response = HTMLResponse(templates.get_template(template).render(values), headers=HEADERS)
        response.set_cookie(access.cookie_name, access.cookie, httponly=True, samesite="strict")
        return response

    def named_campaign(request: Request) -> Campaign:
        if campaign := Campaign.find(ledger, request.path_params["name"]):
            return campaign
        raise HTTPException(404, "There is no such campaign.")

    def campaigns(_request: Request) -> Response:
        return page("campaigns.html", summaries=[observe(each) for each in Campaign.all(ledger)])

    def campaign(request: Request) -> Response:
        shown = named_campaign(request)
        summary = observe(shown)
        latest = select(changes).filter_by(campaign_id=shown.id).order_by(changes.c.id.desc())
        with ledger.read() as connection:
            history = connection.execute(latest.limit(CHANGES_SHOWN)).all()
        return page(
            "campaign.html",
            summary=summary,
            chart=error_chart(summary),
            changes=history,
            refused="refused" in request.query_params,
        )

    def act(request: Request) -> Response:
        if (action := ACTIONS.get(request.path_params["action"])) is None:
            raise HTTPException(404, "There is no such action.")
        chosen = named_campaign(request)
        back = f"/campaigns/{chosen.config.name}"
        try:
            action(chosen, request.query_params.get("seen"))
        except control.StateChangedError:
            return RedirectResponse(f"{back}?refused", 303)
        withdrawal = None if action is control.resume else BackgroundTask(_withdraw, chosen)
        return RedirectResponse(back, 303, background=withdrawal)

    def metrics(_request: Request) -> Response:
        summaries = [observe(each) for each in Campaign.all(ledger)]
        return Response(exposition(summaries), media_type=CONTENT_TYPE_LATEST)

    def health(_request: Request) -> Response:
        with ledger.read() as connection:
            connection.execute(select(changes.c.id).limit(1))
        return PlainTextResponse("ok")

    return Starlette(
        routes=[
            Route("/", _only_if(access.may_read, campaigns)),
            Route("/campaigns/{name}", _only_if(access.may_read, campaign)),
            Route("/campaigns/{name}/{action}", _only_if(access.may_act, act), methods=["POST"]),
            Route("/metrics", _only_if(access.may_read, metrics)),
            Route("/healthz", health),
            Mount("/static", StaticFiles(directory=Path(__file__).parent / "static")),
        ],
        exception_handlers={OperationalError: _ledger_is_down},
    )


def _withdraw(campaign: Campaign) -> None:
    """Workers go first, since this process may lack their credentials or their disk."""
    if observe(campaign).get("workers"):
        time.sleep(WORKERS_HEAD_START_SECONDS)
        if not still_on_offer(campaign):
            return
    run_due_steps(campaign)


def _only_if(allowed: Callable[[Request], bool], endpoint: Endpoint) -> Endpoint:
    def guarded(request: Request) -> Response:
        if not allowed(request):
            advice = "This needs the token. Open the link that `pairgauge serve` printed."
            raise HTTPException(401, advice, {"WWW-Authenticate": "Bearer"})
        return endpoint(request)

    return guarded


def _ledger_is_down(_request: Request, _error: Exception) -> Response:
    return PlainTextResponse("The ledger cannot be reached.", 503)
