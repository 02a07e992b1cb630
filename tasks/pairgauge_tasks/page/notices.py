"""What a rater is told when the page cannot give them what they asked for."""

from dataclasses import dataclass, replace
from http import HTTPStatus


@dataclass(frozen=True)
class Notice:
    """A message that is shown in place of a page."""

    status: HTTPStatus
    heading: str
    text: str
    passing: bool = False
    """Trying again later may work."""


class NoticeError(Exception):
    """Ends a request by showing the notice."""

    def __init__(self, notice: Notice) -> None:
        super().__init__(notice.heading)
        self.notice = notice


UNKNOWN_LINK = Notice(
    HTTPStatus.NOT_FOUND,
    "This link does not work",
    "Please check that you have the whole link, or ask the researcher for it again.",
)
CLOSED = Notice(
    HTTPStatus.GONE, "This study has ended", "It needs no more answers. Thank you for coming."
)
PAUSED = Notice(
    HTTPStatus.CONFLICT, "This study is paused", "Please come back later.", passing=True
)
FULL = Notice(
    HTTPStatus.CONFLICT,
    "Every place is taken for now",
    "One may come free when somebody finishes or leaves. Please try again in a few minutes.",
    passing=True,
)
CROWDED = Notice(
    HTTPStatus.TOO_MANY_REQUESTS,
    "Many people have started from your network",
    "Please try again in a few minutes, when some of them have finished.",
    passing=True,
)
NOTHING_MORE = Notice(
    HTTPStatus.FORBIDDEN, "You are all done", "We have no more pairs for you. Thank you."
)
EXPIRED = Notice(
    HTTPStatus.GONE,
    "The time for this task has run out",
    "It takes no more answers. If you had done the work, please tell the researcher.",
)
LATE = Notice(
    HTTPStatus.CONFLICT,
    "Your answers came after the time ran out",
    "We have kept them, but the study has no room for them now, so they do not count and earn no "
    "pay yet. They will if room comes free. Please tell the researcher.",
    passing=True,
)
LATE_AGAIN = replace(
    LATE, text=f"Your changes were not saved. Only the answers sent first were. {LATE.text}"
)
PERSONAL_LINK = Notice(
    HTTPStatus.OK,
    "This page belongs to somebody else",
    "Work done here is credited to them. Please close it, and open the study from your own "
    "invitation or account. If you have none, ask the researcher.",
)
NOT_ACCEPTED = Notice(
    HTTPStatus.BAD_REQUEST,
    "We could not read what was sent",
    "It was not stored. Please reload the page, check your answers and send them again.",
)
TOO_LARGE = Notice(
    HTTPStatus.REQUEST_ENTITY_TOO_LARGE, "That is too much to send", "It was not stored."
)
UNAVAILABLE = Notice(
    HTTPStatus.SERVICE_UNAVAILABLE,
    "This page is not working just now",
    "Please keep this page open, and reload it in a minute.",
)
