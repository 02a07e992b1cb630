"""What a process keeps at hand for one campaign's steps."""

import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, wait
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

import structlog

from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.platform import DeclinedError, Listing, PlatformType, Submission
from pairgauge.campaign.records.aliases import Aliases
from pairgauge.campaign.threads import thread_pool
from pairgauge.errors import PairgaugeError

if TYPE_CHECKING:
    from pairgauge.campaign.study_cache import StudyCache

Given = TypeVar("Given")
Result = TypeVar("Result")
log = structlog.get_logger()


class Context:
    """A campaign with its platform and its cached study."""

    def __init__(self, campaign: Campaign, platform_type: PlatformType) -> None:
        self.campaign = campaign
        self.platform = platform_type(campaign.config.platform.kind)(campaign)
        self.halted = threading.Event()
        """While it is set, no platform call starts."""
        self._pool = thread_pool(self.platform.concurrency)  # For all batches that run at once.

    @cached_property
    def study_cache(self) -> "StudyCache":
        from pairgauge.campaign.study_cache import StudyCache

        return StudyCache(self.campaign)

    def books(self, approved: Mapping[str, Sequence[Submission]] | None = None) -> list[Listing]:
        """The platform's books, with erased people under their aliases as in the ledger.

        `approved` is as for `Platform.books_given`.
        """
        listings = self.platform.books_given(approved or {})
        return list(map(Aliases.peek(self.campaign).mask_listing, listings))

    def call_each(
        self, call: Callable[[Given], Result], subjects: Mapping[int, Given]
    ) -> tuple[dict[int, Result], dict[int, Exception]]:
        """Make one platform call for each subject. Gives the results and the failures."""

        def unless_halted(given: Given) -> Result:
            if self.halted.is_set():
                raise DeclinedError("The process was interrupted.")
            return call(given)

        futures: dict[int, Future[Result]] = {}
        try:
            for subject, given in subjects.items():
                futures[subject] = self._pool.submit(unless_halted, given)
            wait(futures.values())
        finally:  # Ctrl-C starts no further call.
            wait([future for future in reversed(futures.values()) if not future.cancel()])
        results: dict[int, Result] = {}
        failures: dict[int, Exception] = {}
        for subject, future in futures.items():
            try:
                results[subject] = future.result()
            except Exception as error:
                failures[subject] = error
                self.log_failure(error, subject=subject)
        return results, failures

    def log_failure(self, error: Exception, **facts: object) -> None:
        unexpected = None if isinstance(error, PairgaugeError) else error
        name = self.campaign.config.name
        log.warning("step failed", campaign=name, reason=str(error), exc_info=unexpected, **facts)
