"""The web application that raters use. It reaches nothing but their own task and the items."""

import re
import secrets
import threading
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property
from http import HTTPStatus
from pathlib import Path

import structlog
from sqlalchemy.exc import SQLAlchemyError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route

from pairgauge.campaign.campaign import AnyRow
from pairgauge.campaign.ledger.visits import VisitState
from pairgauge.campaign.platform import PlatformError
from pairgauge_tasks.page import form, notices, visits
from pairgauge_tasks.page.notices import NoticeError
from pairgauge_tasks.page.platform import Arrival, PagePlatform
from pairgauge_tasks.page.screens import Screens, media_response, page_headers

MAX_BODY_BYTES = 200_000
MAX_NAME_LENGTH = 100
COOKIE_SECONDS = 365 * 24 * 3600
_SECRET = re.compile(r"[\w-]{16,64}", flags=re.ASCII)
log = structlog.get_logger()


@dataclass(frozen=True)
class Desk:
    """Answers requests for one revision of a campaign."""

    platform: PagePlatform
    media_folder: Path

    @cached_property
    def screens(self) -> Screens:
        campaign, currency = self.platform.campaign, self.platform.terms.currency
        # Relative, so that a proxy may serve the page under a path of its own.
        return Screens(campaign.config, campaign.items, currency, "../media/{}".format)

    def welcome(self, request: Request, _body: bytes) -> Response:
        arrival = self._arrival(request)
        greeting = self.platform.greet(arrival)
        if greeting.resume:
            return _to_task(greeting.resume)
        return self._with_cookie(self.screens.welcome(greeting), arrival)

    def start(self, request: Request, body: bytes) -> Response:
        fields = _fields(body)
        arrival = self._arrival(request, someone_else="someone_else" in fields)
        if "someone_else" in fields:
            self.platform.greet(arrival)  # Only somebody with the link may replace the cookie.
            again = RedirectResponse(arrival.link, HTTPStatus.SEE_OTHER, page_headers())
            return self._with_cookie(again, arrival)
        if self.platform.campaign.config.question.consent and "consent" not in fields:
            greeting = self.platform.greet(arrival)
            return self.screens.welcome(greeting, HTTPStatus.UNPROCESSABLE_ENTITY)
        printable = "".join(c if c.isprintable() else " " for c in fields.get("name", ""))
        name = " ".join(printable.split())[:MAX_NAME_LENGTH]
        try:
            response = _to_task(self.platform.admit(arrival, name))
        except NoticeError as refusal:
            if not refusal.notice.passing:
                raise
            response = self.screens.notice(refusal.notice, retry={"consent": "yes", "name": name})
        return self._with_cookie(response, arrival)

    def task(self, request: Request, _body: bytes) -> Response:
        visit = self._visit(request)
        if visit.state == VisitState.OPEN:
            return self.screens.task(visit.pairs, visit.token)
        return self._ending(visit)

    def submit(self, request: Request, body: bytes) -> Response:
        campaign, visit = self.platform.campaign, self._visit(request)
        if visit.state != VisitState.OPEN:
            return self._ending(visit)
        fields, scale = _fields(body), campaign.config.question.scale.bounds
        try:
            if not form.is_complete(
                fields, visit.pairs, self.screens.skippable(visit.pairs), scale
            ):
                return self.screens.task(visit.pairs, visit.token, fields)
        except ValueError:
            raise NoticeError(notices.NOT_ACCEPTED) from None
        with campaign.write() as connection:
            visits.submit(connection, campaign, visit, body)
        return self._ending(self._visit(request))

    def media(self, request: Request, _body: bytes) -> Response:
        name = request.path_params["name"]
        if name not in self._media_names:
            raise NoticeError(notices.UNKNOWN_LINK)
        path = self.media_folder / name
        if not path.exists():
            partial = path.with_name(f"partial-{threading.get_ident()}")
            partial.write_bytes(self.platform.campaign.read_media(name) or b"")
            partial.replace(path)
        return media_response(path)

    def health(self, _request: Request, _body: bytes) -> Response:
        """Getting this far took a read of the ledger."""
        return PlainTextResponse("ok", headers=page_headers())

    @cached_property
    def _media_names(self) -> set[str]:
        items = self.platform.campaign.items
        return {name for item in items for name in item.local_media.values()}

    @property
    def _cookie_name(self) -> str:
        """Browsers share cookies between ports, so each campaign has its own."""
        return f"pairgauge-{self.platform.campaign.key[:8]}"

    def _arrival(self, request: Request, someone_else: bool = False) -> Arrival:
        cookie = request.cookies.get(self._cookie_name, "")
        if someone_else or not _SECRET.fullmatch(cookie):
            cookie = secrets.token_urlsafe(18)
        address = request.client.host if request.client else ""
        return Arrival(_secret(request), request.query_params, cookie, address)

    def _with_cookie(self, response: Response, arrival: Arrival) -> Response:
        if self.platform.knows_by_cookie:
            secure = (self.platform.page_options.public_url or "").startswith("https:")
            response.set_cookie(
                self._cookie_name, arrival.cookie, COOKIE_SECONDS, secure=secure, httponly=True
            )
        return response

    def _visit(self, request: Request) -> AnyRow:
        campaign = self.platform.campaign
        with campaign.ledger.read() as connection:
            visit = visits.find(connection, campaign, _secret(request))
        if visit is None:
            raise NoticeError(notices.UNKNOWN_LINK)
        return visit

    def _ending(self, visit: AnyRow) -> Response:
        if not visit.raw:
            raise NoticeError(notices.EXPIRED)
        return self.screens.thanks(self.platform.farewell(visit))


Action = Callable[[Desk, Request, bytes], Response]


class Site:
    """Routes requests to a desk that follows changes to the campaign."""

    def __init__(self, platform: PagePlatform, media_folder: Path) -> None:
        self.desk = Desk(platform, media_folder)
        routes = [
            ("GET", "/join/{secret}", Desk.welcome),
            ("POST", "/join/{secret}", Desk.start),
            ("GET", "/task/{secret}", Desk.task),
            ("POST", "/task/{secret}", Desk.submit),
            ("GET", "/media/{name}", Desk.media),
            ("GET", "/healthz", Desk.health),
        ]
        self.app = Starlette(
            routes=[Route(path, self._endpoint(act), methods=[verb]) for verb, path, act in routes],
            exception_handlers={
                HTTPStatus.NOT_FOUND: lambda *_: self.desk.screens.notice(notices.UNKNOWN_LINK)
            },
        )

    def _endpoint(self, action: Action) -> Callable[[Request], Awaitable[Response]]:
        async def endpoint(request: Request) -> Response:
            try:
                return await run_in_threadpool(self._act, action, request, await _body(request))
            except NoticeError as refusal:
                return self.desk.screens.notice(refusal.notice)
            except (SQLAlchemyError, PlatformError, OSError) as error:
                log.error("the rating page failed", reason=str(error))
                return self.desk.screens.notice(notices.UNAVAILABLE)

        return endpoint

    def _act(self, action: Action, request: Request, body: bytes) -> Response:
        desk = self.desk
        campaign = desk.platform.campaign.refreshed()
        if campaign is not desk.platform.campaign:
            desk = self.desk = Desk(type(desk.platform)(campaign), desk.media_folder)
        return action(desk, request, body)


async def _body(request: Request) -> bytes:
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_BODY_BYTES:
                raise NoticeError(notices.TOO_LARGE)
    except ClientDisconnect:
        raise NoticeError(notices.NOT_ACCEPTED) from None
    return bytes(body)


def _fields(body: bytes) -> dict[str, str]:
    try:
        return form.decode(body.decode())
    except ValueError:
        raise NoticeError(notices.NOT_ACCEPTED) from None


def _secret(request: Request) -> str:
    secret: str = request.path_params["secret"]
    if not _SECRET.fullmatch(secret):
        raise NoticeError(notices.UNKNOWN_LINK)
    return secret


def _to_task(token: str) -> Response:
    return RedirectResponse(f"../task/{token}", HTTPStatus.SEE_OTHER, page_headers())
