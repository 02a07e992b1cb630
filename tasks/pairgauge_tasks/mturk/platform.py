"""A campaign on Mechanical Turk, or on anything that speaks its protocol. A task is one HIT."""

import math
import re
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import ClassVar, Literal

from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.config.model import Config
from pairgauge.campaign.config.platform import PlatformOptions
from pairgauge.campaign.ledger.participation import ALIAS_PREFIX
from pairgauge.campaign.platform import (
    Keys,
    Listing,
    Paid,
    Parsed,
    Payment,
    Platform,
    PlatformError,
    Posted,
    Progress,
    Submission,
    Task,
    Terms,
)
from pairgauge.campaign.records.payroll import unmasked
from pairgauge.campaign.threads import thread_pool
from pairgauge.campaign.throttle import Throttle
from pairgauge.items import Item
from pairgauge.money import to_cents
from pairgauge_tasks.mturk import bar, documents, media, payments, quoting
from pairgauge_tasks.mturk.client import Client, RequestError, Sender, server_time
from pairgauge_tasks.mturk.endpoints import host, is_loopback
from pairgauge_tasks.mturk.hit_type import hit_type
from pairgauge_tasks.mturk.once import made_once
from pairgauge_tasks.mturk.options import MTurkOptions, hit_options
from pairgauge_tasks.mturk.progress import (
    Closings,
    as_approved,
    as_submission,
    is_on_offer,
    read_assignments,
)
from pairgauge_tasks.mturk.wire import Json
from pairgauge_tasks.page.form import to_replies
from pairgauge_tasks.page.hit import HitPages, read_page

REMOTE_CALLS_PER_SECOND = 5
# A Date header is cached and rounded down, so a HIT just closed may seem to expire after it.
DATE_LAG_SECONDS = 3
LONG_AGO = int(datetime(2015, 1, 1, tzinfo=UTC).timestamp())
EXISTING_HIT = re.compile(r"ID\W+([A-Z0-9]+)")


class MTurk(Platform):
    """Posts each task as a HIT, and pays by approval and bonus."""

    Options: ClassVar[type[PlatformOptions]] = MTurkOptions

    def __init__(self, campaign: Campaign) -> None:
        super().__init__(campaign)
        self.options = hit_options(campaign.config)
        self.concurrency = self.options.concurrency
        self._closings = Closings()
        self._search_lock = threading.Lock()
        self._read_all_at = -math.inf
        self._hit_ids: dict[str, str] = {}
        remote = not is_loopback(self.options.endpoint)
        self.shortest_poll, self.poll_seconds = (5, 30) if remote else (self.shortest_poll, 1)
        self._rate = self.options.calls_per_second or (REMOTE_CALLS_PER_SECOND if remote else None)

    @property
    def endpoint(self) -> str:
        return self.options.endpoint

    @made_once
    def client(self) -> Client:
        return self._client()

    @property
    def _books_client(self) -> Client:
        """For reading the books, which takes calls for every HIT that there has been."""
        return self.client

    def _client(self, wire: Sender | None = None) -> Client:
        # One account is assumed at each host, so that a second key cannot double the rate.
        account = f"mturk {host(self.endpoint)}"
        throttle = Throttle(self.campaign.ledger, account, self._rate) if self._rate else None
        return Client(self.endpoint, self.concurrency, throttle, wire)

    @classmethod
    def quote(cls, config: Config, items: Sequence[Item]) -> Terms:
        return quoting.quote(config, items)

    def prepare(self) -> int:
        balance = to_cents(self.client.retrying("get_account_balance")["AvailableBalance"])
        with thread_pool(self.concurrency) as pool:
            list(pool.map(self._media_link, self.campaign.media_names))
        return balance

    def post(self, task: Task) -> Posted:
        # The token lasts a day, and only our own clock could say how long ago that attempt was.
        if task.unsure_since is not None and (hit_id := self._search(task.token)):
            return self._existing(task, hit_id)
        page = self._pages.page(task.pairs, self._media_link)
        try:
            hit = self.client.call(
                "create_hit_with_hit_type",
                HITTypeId=self._hit_type_id,
                MaxAssignments=task.places,
                LifetimeInSeconds=round(self.options.lifetime_minutes * 60),
                Question=documents.write_question(page),
                RequesterAnnotation=task.token,
                UniqueRequestToken=task.token,
            )["HIT"]
        except RequestError as error:
            if error.code != "HitAlreadyExists":
                raise
            named = EXISTING_HIT.search(str(error))
            return self._existing(task, named[1] if named else None)
        return Posted(hit["HITId"], task.pairs)

    def collect(self, task: Task) -> Progress:
        assert task.external_id is not None
        work, listed_at = read_assignments(self.client, task.external_id, task.places)
        if len(work) == task.places:
            return Progress([as_submission(one) for one in work], finished=True)
        reply = self.client.retrying("get_hit", HITId=task.external_id)
        return self._closings.progress(reply["HIT"], server_time(reply), work, listed_at)

    def parse(self, raw: str) -> Parsed:
        return to_replies(self.campaign.config.kind, documents.read_answers(raw))

    def pay(self, payment: Payment) -> Literal["paid", "owed"]:
        if payment.kind == "reward":
            return payments.approve(self.client, payment)
        if payment.worker.startswith(ALIAS_PREFIX):  # Only the service still knows who they are.
            work = self.client.retrying("get_assignment", AssignmentId=payment.submission_id)
            payment = unmasked(self.campaign, payment, work["Assignment"]["WorkerId"])
        return payments.send_bonus(self.client, payment)

    def close(self, task: Task) -> None:
        if task.external_id is None or task.external_id in self._closings:
            return
        try:
            self.client.retrying(
                "update_expiration_for_hit", HITId=task.external_id, ExpireAt=LONG_AGO
            )
        except RequestError as error:
            if error.code != "InvalidHITState":  # Someone has deleted it.
                raise

    def books(self) -> Sequence[Listing]:
        return self.books_given({})

    def books_given(self, approved: Mapping[str, Sequence[Submission]]) -> Sequence[Listing]:
        return self._listings(self._own_hits(), approved)

    def unfinished(self) -> Sequence[Listing]:
        # Each listing costs calls of its own, and a HIT that is all reviewed needs none.
        unreviewed = (
            (number, hit, seen_at)
            for number, hit, seen_at in self._own_hits()
            if hit.get("NumberOfAssignmentsCompleted") != hit["MaxAssignments"]
        )
        return [
            listing for listing in self._listings(unreviewed, {}) if not listing.progress.finished
        ]

    def set_barred(self, worker: str, barred: bool) -> None:
        if self._bar:
            bar.set_barred(self.client, self._bar, worker, barred)

    @property
    def _shown(self) -> tuple[Config, Sequence[Item]]:
        """The question and the items, as HITs show them."""
        return self.campaign.config, self.campaign.items

    @made_once
    def _pages(self) -> HitPages:
        return HitPages(*self._shown)

    @made_once
    def _bar(self) -> str | None:
        if not self.campaign.config.raters.select:
            return None
        return bar.qualification_id(self.client, self.campaign)

    @made_once
    def _hit_type_id(self) -> str:
        parameters = hit_type(self.campaign.config, self._bar)
        return str(self.client.retrying("create_hit_type", **parameters)["HITTypeId"])

    @made_once
    def _media_link(self) -> Callable[[str], str]:
        options = self.options
        if self.campaign.media_names and options.bucket:
            return media.Bucket(self.campaign, options.bucket, options.bucket_endpoint).link
        return media.sandbox_link

    def _own_hits(self) -> Iterator[tuple[int, Json, float]]:
        """Each of the campaign's HITs: its task's number, the HIT, and when the service read it."""
        for page in self._books_client.pages("list_hits"):
            seen_at = server_time(page)
            for hit in page.get("HITs", ()):
                if number := self.campaign.task_number(hit.get("RequesterAnnotation", "")):
                    yield number, hit, seen_at

    def _search(self, token: str) -> str | None:
        """The id of the HIT with this annotation. Threads that wait together share a reading."""
        asked_at = time.monotonic()
        with self._search_lock:
            if token not in self._hit_ids and self._read_all_at <= asked_at:
                began = time.monotonic()
                for _, hit, _ in self._own_hits():
                    self._hit_ids[hit["RequesterAnnotation"]] = hit["HITId"]
                    if hit["RequesterAnnotation"] == token:
                        break
                else:
                    self._read_all_at = began
            return self._hit_ids.get(token)

    def _existing(self, task: Task, hit_id: str | None) -> Posted:
        """The HIT that an earlier attempt created."""
        problem = "It is not listed."
        try:
            if hit_id := hit_id or self._search(task.token):
                hit = self.client.retrying("get_hit", HITId=hit_id)["HIT"]
                return Posted(hit_id, _pairs(hit["Question"]))
        except PlatformError as error:
            problem = str(error)
        # Never a DeclinedError, which would let the campaign forget a HIT that is on offer.
        raise PlatformError(f"Task {task.number} is posted but cannot be read yet. {problem}")

    def _listings(
        self, hits: Iterator[tuple[int, Json, float]], approved: Mapping[str, Sequence[Submission]]
    ) -> list[Listing]:
        pool, listings = thread_pool(self.concurrency), []
        try:
            for number, hit, seen_at in hits:
                # Questions are large, so only their pairs are kept until a thread is free.
                pairs, known = _pairs(hit.pop("Question")), approved.get(hit["HITId"], ())
                listings.append(pool.submit(self._listing, number, hit, pairs, seen_at, known))
            return sorted((each.result() for each in listings), key=lambda one: one.task.number)
        finally:  # After Ctrl-C or a failure, the rest could take many minutes to read.
            pool.shutdown(cancel_futures=True)

    def _listing(
        self, number: int, hit: Json, pairs: Keys, seen_at: float, approved: Sequence[Submission]
    ) -> Listing:
        hit_id, token, places = hit["HITId"], hit["RequesterAnnotation"], hit["MaxAssignments"]
        client = self._books_client
        reward, bonuses, payees = to_cents(hit["Reward"]), Counter[str](), {}
        for bonus in client.each("list_bonus_payments", "BonusPayments", HITId=hit_id):
            bonuses[bonus["AssignmentId"]] += to_cents(bonus["BonusAmount"])
            payees[bonus["AssignmentId"]] = bonus["WorkerId"]
        # A bonus as large as the reward may be what settled it, for work that stayed rejected.
        if len(approved) == places and max(bonuses.values(), default=0) < reward:
            work, listed_at = list(map(as_approved, approved)), seen_at
        else:
            work, listed_at = read_assignments(client, hit_id, places)
        # The ledger knows an erased worker by an alias, and the service by their id.
        payees |= {one["AssignmentId"]: one["WorkerId"] for one in work}
        rewarded = {one["AssignmentId"] for one in work if one["AssignmentStatus"] == "Approved"}
        paid = {
            (name, worker): Paid(reward * (name in rewarded), bonuses[name])
            for name, worker in payees.items()
            if name in rewarded or bonuses[name]
        }
        progress = self._closings.progress(hit, seen_at, work, listed_at)
        return Listing(
            Task(number, token, pairs, places, hit_id),
            progress,
            on_offer=is_on_offer(hit, seen_at + DATE_LAG_SECONDS) and not progress.finished,
            paid=paid,
        )


def _pairs(question: str) -> Keys:
    # Within CDATA the page is verbatim, which spares an audit the parsing of every question.
    shown = read_page(question) or read_page(documents.question_html(question))
    if shown is None:
        raise PlatformError("A HIT has this campaign's annotation but does not show its page.")
    return shown.pairs
