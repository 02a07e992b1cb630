"""The web application that raters use. It reaches nothing but their own task and the items."""

import re
import secrets
import time
from collections.abc import Awaitable, Callable, Mapping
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

from pairgauge.campaign.ledger.visits import VisitState
from pairgauge.campaign.platform import PlatformError
from pairgauge.campaign.records import consent
from pairgauge_tasks.page import form, notices, visits
from pairgauge_tasks.page.media import media_response
from pairgauge_tasks.page.notices import NoticeError
from pairgauge_tasks.page.platform import Arrival, PagePlatform, Rater
from pairgauge_tasks.page.screens import NEWCOMER, Screens, page_headers
from pairgauge_tasks.page.visits import Visit

MAX_BODY_BYTES = 1_000_000
"""A full survey in Chinese takes 380,000, as a form sends nine bytes for each character."""
MAX_NAME_LENGTH = 100
COOKIE_SECONDS = 365 * 24 * 3600
_SECRET = re.compile(r"[\w-]{16,64}", flags=re.ASCII)
log = structlog.get_logger()


@dataclass(frozen=True)
class Handlers:
    """Answers requests for one revision of a campaign."""

    platform: PagePlatform
    media_folder: Path

    @cached_property
    def screens(self) -> Screens:
        campaign, currency = self.platform.campaign, self.platform.terms.currency
        # Relative, so that a proxy may serve the page under a path of its own.
        return Screens(campaign.config, campaign.items, currency, "../media/{}".format)

    def welcome(self, request: Request, _body: bytes) -> Response:
        return self._greet(self._arrival(request))

    def start(self, request: Request, body: bytes) -> Response:
        fields, arrival = _fields(body), self._arrival(request)
        rater = self._recognise(arrival)
        if "someone_else" in fields:
            return self._switch_rater(request.url.query)
        # A page that Back brought up may be from before another rater took over the browser.
        expected = rater.person if rater else NEWCOMER
        if self.platform.knows_by_cookie and fields.get("rater", expected) != expected:
            return self._greet(arrival)
        if not self._has_agreed(fields, rater):
            return self._greet(arrival, HTTPStatus.UNPROCESSABLE_ENTITY)
        printable = "".join(c if c.isprintable() else " " for c in fields.get("name", ""))
        name = " ".join(printable.split())[:MAX_NAME_LENGTH]
        self.platform.take_in_late_work()  # Work that is done comes before a new task.
        try:
            response = _to_task(self.platform.admit(arrival, name))
        except NoticeError as refusal:
            retry = {"name": name, "rater": expected}
            retry |= {"consent": "yes", "wording": self._wording} if self._wording else {}
            response = self.screens.notice(refusal.notice, rater, retry)
        return self._with_cookie(response, arrival.cookie)

    def task(self, request: Request, _body: bytes) -> Response:
        visit = self._visit(_secret(request))
        return self._form(visit) if self._takes_answers(visit) else self._ending(visit)

    def submit(self, request: Request, body: bytes) -> Response:
        visit, fields = self._visit(_secret(request)), _fields(body)
        if "someone_else" in fields:
            return self._switch_rater()
        if self._takes_answers(visit):
            kind = self.platform.campaign.config.kind
            skippable = self.screens.skippable(visit.pairs)
            try:
                complete = form.is_complete(kind, fields, visit.pairs, skippable)
            except ValueError:
                return self._form(visit, fields, HTTPStatus.BAD_REQUEST)
            if not (complete and self._has_survey(visit, fields)):
                return self._form(visit, fields, HTTPStatus.UNPROCESSABLE_ENTITY)
            self.platform.submit(visit, body)
        return self._ending(self._visit(visit.token), fields)

    def media(self, request: Request, _body: bytes) -> Response:
        name = request.path_params["name"]
        campaign = self.platform.campaign
        if name not in campaign.media_names:
            raise NoticeError(notices.UNKNOWN_LINK)
        return media_response(self.media_folder / name, lambda: campaign.read_media(name) or b"")

    def health(self, _request: Request, _body: bytes) -> Response:
        """Every request reads the ledger first, so a reply shows that it can be read."""
        return PlainTextResponse("ok", headers=page_headers())

    @property
    def _cookie_name(self) -> str:
        """Browsers share cookies between ports, so each campaign has its own."""
        return f"pairgauge-{self.platform.campaign.key[:8]}"

    @cached_property
    def _wording(self) -> str:
        return consent.wording(self.platform.campaign.config)

    def _has_agreed(self, fields: Mapping[str, str], rater: Rater | None) -> bool:
        """A tick counts only for the text that stood above it."""
        ticked = "consent" in fields and fields.get("wording", self._wording) == self._wording
        return not self._wording or ticked or bool(rater and self.platform.has_agreed(rater.person))

    def _has_survey(self, visit: Visit, fields: Mapping[str, str]) -> bool:
        """Whether the questions that are due have answers that they allow."""
        if not self.platform.campaign.config.question.survey:
            return True
        try:
            for asked in self.screens.survey_for(self.platform.rater(visit.person)):
                asked.read(fields.get(form.SURVEY + asked.name, ""))
        except ValueError:
            return False
        return True

    def _arrival(self, request: Request) -> Arrival:
        cookie = request.cookies.get(self._cookie_name, "")
        if not _SECRET.fullmatch(cookie):
            cookie = _new_cookie()
        address = request.client.host if request.client else ""
        return Arrival(_secret(request), request.query_params, cookie, address)

    def _recognise(self, arrival: Arrival) -> Rater | None:
        person = self.platform.person_at(arrival)
        return None if person is None else self.platform.rater(person)

    def _greet(self, arrival: Arrival, status: int = HTTPStatus.OK) -> Response:
        rater = self._recognise(arrival)
        try:
            greeting = self.platform.greet(arrival)
        except NoticeError as refusal:
            return self.screens.notice(refusal.notice, rater)
        # A cookie shows only whose browser it is, so the person is asked before they go on.
        if greeting.resume and not self.platform.knows_by_cookie:
            return _to_task(greeting.resume)
        return self._with_cookie(self.screens.welcome(greeting, rater, status), arrival.cookie)

    def _switch_rater(self, query: str = "") -> Response:
        """Answers "I am someone else". `query` is that of the link which they opened."""
        if self.platform.link_names_person:
            return self.screens.notice(notices.PERSONAL_LINK)
        link = f"../join/{self.platform.link}?{query}".rstrip("?")
        return self._with_cookie(_redirect(link), _new_cookie())

    def _with_cookie(self, response: Response, cookie: str) -> Response:
        if self.platform.knows_by_cookie:
            secure = (self.platform.page_options.public_url or "").startswith("https:")
            response.set_cookie(
                self._cookie_name, cookie, COOKIE_SECONDS, secure=secure, httponly=True
            )
        return response

    def _visit(self, token: str) -> Visit:
        campaign = self.platform.campaign
        with campaign.ledger.read() as connection:
            visit = visits.find(connection, campaign, token)
        if visit is None:
            raise NoticeError(notices.UNKNOWN_LINK)
        return visit

    def _takes_answers(self, visit: Visit) -> bool:
        if visit.state == VisitState.LAPSED:
            return visit.raw is None and self.platform.accepts_late_work(visit)
        return visit.state == VisitState.OPEN

    def _form(
        self, visit: Visit, given: Mapping[str, str] | None = None, status: int = HTTPStatus.OK
    ) -> Response:
        spent = time.time() - visit.started_at if visit.started_at else 0
        allowed = self.platform.campaign.config.pay.allowed_seconds
        left = allowed - spent if visit.state == VisitState.OPEN else 0
        rater = self.platform.rater(visit.person)
        return self.screens.task(visit.pairs, visit.token, rater, left, given, status)

    def _ending(self, visit: Visit, sent: Mapping[str, str] | None = None) -> Response:
        """What became of a visit's answers, and of those just `sent`."""
        if visit.raw and visit.state == VisitState.LAPSED:
            self.platform.take_in_late_work()
            visit = self._visit(visit.token)
        rater = self.platform.rater(visit.person)
        if not visit.raw:
            return self.screens.notice(notices.EXPIRED, rater, after_work=sent is not None)
        changed = sent is not None and not form.same_answers(sent, visits.fields(visit))
        if visit.state == VisitState.LAPSED:
            late = notices.LATE_AGAIN if changed else notices.LATE
            return self.screens.notice(late, rater, after_work=True)
        return self.screens.thanks(self.platform.farewell(visit), rater, changed)


Action = Callable[[Handlers, Request, bytes], Response]


class Site:
    """Routes requests to handlers that follow changes to the campaign."""

    def __init__(self, platform: PagePlatform, media_folder: Path) -> None:
        self.handlers = Handlers(platform, media_folder)
        routes = [
            ("GET", "/join/{secret}", Handlers.welcome),
            ("POST", "/join/{secret}", Handlers.start),
            ("GET", "/task/{secret}", Handlers.task),
            ("POST", "/task/{secret}", Handlers.submit),
            ("GET", "/media/{name}", Handlers.media),
            ("GET", "/healthz", Handlers.health),
        ]
        self.app = Starlette(
            routes=[Route(path, self._endpoint(act), methods=[verb]) for verb, path, act in routes],
            exception_handlers={
                HTTPStatus.NOT_FOUND: lambda *_: self.handlers.screens.notice(notices.UNKNOWN_LINK)
            },
        )

    def _endpoint(self, action: Action) -> Callable[[Request], Awaitable[Response]]:
        async def endpoint(request: Request) -> Response:
            try:
                return await run_in_threadpool(self._act, action, request, await _body(request))
            except NoticeError as refusal:
                return self.handlers.screens.notice(refusal.notice)
            except (SQLAlchemyError, PlatformError, OSError) as error:
                log.error("the rating page failed", reason=str(error))
                return self.handlers.screens.notice(notices.UNAVAILABLE)

        return endpoint

    def _act(self, action: Action, request: Request, body: bytes) -> Response:
        handlers = self.handlers
        campaign = handlers.platform.campaign.refreshed()
        if campaign is not handlers.platform.campaign:
            handlers = self.handlers = Handlers(
                type(handlers.platform)(campaign), handlers.media_folder
            )
        return action(handlers, request, body)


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


def _new_cookie() -> str:
    return secrets.token_urlsafe(18)


def _to_task(token: str) -> Response:
    return _redirect(f"../task/{token}")


def _redirect(url: str) -> Response:
    return RedirectResponse(url, HTTPStatus.SEE_OTHER, page_headers())
