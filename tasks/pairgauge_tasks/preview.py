"""The rating page of a campaign file that has not started. It stores nothing."""

import atexit
import random
import secrets
from http import HTTPStatus
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from pairgauge.campaign.setup.spec import CampaignSpec
from pairgauge_tasks.page import dealing, notices
from pairgauge_tasks.page.hit import hit_page
from pairgauge_tasks.page.media import media_response
from pairgauge_tasks.page.options import PageOptions
from pairgauge_tasks.page.platform import Farewell, Greeting
from pairgauge_tasks.page.screens import Screens
from pairgauge_tasks.panel.options import PanelOptions


def preview_app(spec: CampaignSpec) -> tuple[Starlette, str]:
    """The application, and the secret path of its first page."""
    config, root = spec.config, f"/{secrets.token_hex(8)}"
    paths = sorted({path for item in spec.items for path in item.local_media.values()})
    urls = {path: f"{root}/media/{number}" for number, path in enumerate(paths)}
    screens = Screens(config, spec.items, spec.terms.currency, urls.__getitem__)
    options = spec.platform.Options.of(config.platform)
    count, n_items = config.pay.pairs_per_task, len(spec.items)
    different = config.kind.at_random(n_items, count, set(), random.Random(config.seed))
    if spec.platform.on_demand:
        count = dealing.page_length(config, n_items)
    pairs = list(islice(cycle(different), count))
    draft_key = secrets.token_hex(8)
    copies = TemporaryDirectory(prefix="pairgauge-media-")
    atexit.register(copies.cleanup)

    def first(request: Request) -> Response:
        if isinstance(options, PageOptions):
            unnamed = isinstance(options, PanelOptions) and not options.names_people
            ask_name = unnamed and spec.terms.real_money
            return screens.welcome(Greeting(ask_name=ask_name, questions=count))
        if not request.query_params:
            # A new worker each time, since the page shows some screens only once to each.
            accepted = {"assignmentId": draft_key, "workerId": secrets.token_hex(8)}
            accepted["turkSubmitTo"] = str(request.url)
            return RedirectResponse(request.url.include_query_params(**accepted))
        return HTMLResponse(hit_page(config, spec.items, pairs, urls.__getitem__))

    def media(request: Request) -> Response:
        if (number := request.path_params["number"]) >= len(paths):
            return screens.notice(notices.UNKNOWN_LINK)
        source = Path(paths[number])
        # Named by its time, so that a reload shows a file that has been edited.
        copy = Path(copies.name, f"{number}-{source.stat().st_mtime_ns}{source.suffix}")
        return media_response(copy, source.read_bytes, keep=False)

    def start(_request: Request) -> Response:
        return RedirectResponse(f"{root}/task", HTTPStatus.SEE_OTHER)

    def end(_request: Request) -> Response:
        # Never the real redirect, which might grant credit.
        return screens.thanks(Farewell(), None, preview=True)

    routes = [
        Route(f"{root}/", first),
        Route(f"{root}/", start, methods=["POST"]),
        Route(f"{root}/task", lambda _: screens.task(pairs, draft_key)),
        Route(f"{root}/task", end, methods=["POST"]),
        Route(f"{root}/mturk/externalSubmit", end, methods=["POST"]),
        Route(f"{root}/media/{{number:int}}", media),
    ]
    return Starlette(routes=routes), f"{root}/"
