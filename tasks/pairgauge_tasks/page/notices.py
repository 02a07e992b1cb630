"""What a rater is told when the page cannot give them what they asked for."""

from dataclasses import dataclass, replace
from http import HTTPStatus

from pairgauge.language import translatable


@dataclass(frozen=True)
class Notice:
    """A message that is shown in place of a page, once it has been translated."""

    status: HTTPStatus
    heading: str
    text: str
    passing: bool = False
    """Trying again later may work."""
    preface: str = ""


class NoticeError(Exception):
    """Ends a request by showing the notice."""

    def __init__(self, notice: Notice) -> None:
        super().__init__(notice.heading)
        self.notice = notice


UNKNOWN_LINK = Notice(
    HTTPStatus.NOT_FOUND,
    translatable("This link does not work"),
    translatable("Please check that you have the whole link, or ask the researcher for it again."),
)
INCOMPLETE_LINK = Notice(
    HTTPStatus.BAD_REQUEST,
    translatable("This link is not complete"),
    translatable(
        "Your work could not be credited to you. Please open the study from the place where you "
        "signed up for it."
    ),
)
CLOSED = Notice(
    HTTPStatus.GONE,
    translatable("This study has ended"),
    translatable("It needs no more answers. Thank you for coming."),
)
PAUSED = Notice(
    HTTPStatus.CONFLICT,
    translatable("This study is paused"),
    translatable("Please come back later."),
    passing=True,
)
FULL = Notice(
    HTTPStatus.CONFLICT,
    translatable("Every place is taken for now"),
    translatable(
        "One may come free when somebody finishes or leaves. Please try again in a few minutes."
    ),
    passing=True,
)
FILLED = Notice(
    HTTPStatus.GONE,
    translatable("This study has all the people it needs"),
    translatable("No place will come free. Thank you for coming."),
)
CROWDED = Notice(
    HTTPStatus.TOO_MANY_REQUESTS,
    translatable("Many people have started from your network"),
    translatable("Please try again in a few minutes, when some of them have finished."),
    passing=True,
)
NOTHING_MORE = Notice(
    HTTPStatus.FORBIDDEN,
    translatable("You are all done"),
    translatable("We have no more questions for you. Thank you."),
)
EXPIRED = Notice(
    HTTPStatus.GONE,
    translatable("The time for this task has run out"),
    translatable("It takes no more answers. If you had done the work, please tell the researcher."),
)
LATE = Notice(
    HTTPStatus.CONFLICT,
    translatable("Your answers came after the time ran out"),
    translatable(
        "We have kept them, but the study has no room for them now, so they do not count and earn "
        "no pay yet. They will if room comes free. Please tell the researcher."
    ),
    passing=True,
)
LATE_AGAIN = replace(
    LATE, preface=translatable("Your changes were not saved. Only the answers sent first were.")
)
PERSONAL_LINK = Notice(
    HTTPStatus.OK,
    translatable("This page belongs to somebody else"),
    translatable(
        "Work done here is credited to them. Please close it, and open the study from your own "
        "invitation or account. If you have none, ask the researcher."
    ),
)
NOT_ACCEPTED = Notice(
    HTTPStatus.BAD_REQUEST,
    translatable("We could not read what was sent"),
    translatable(
        "It was not stored. Please reload the page, check your answers and send them again."
    ),
)
TOO_LARGE = Notice(
    HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
    translatable("That is too much to send"),
    translatable("It was not stored."),
)
UNAVAILABLE = Notice(
    HTTPStatus.SERVICE_UNAVAILABLE,
    translatable("This page is not working just now"),
    translatable("Please keep this page open, and reload it in a minute."),
)
