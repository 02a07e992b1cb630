"""Each platform with people behind it and books of its own, in one shape for the survival tests."""

import random
from contextlib import suppress
from pathlib import Path
from urllib.parse import parse_qsl
from xml.etree import ElementTree

import httpx
from sqlalchemy import select
from starlette.responses import Response

from pairgauge.campaign.ledger.tables import payments, raters, submissions, tasks
from pairgauge.campaign.records.aliases import ERASED_WORK
from pairgauge.money import to_cents
from pairgauge_tasks.sandbox.server import create_app
from pairgauge_tasks.sandbox.simulation import open_market
from pairgauge_tasks.serving import Server
from tests.support import prolific, sandbox
from tests.support.campaigns import read_rows, write_campaign
from tests.support.page import PageRater, is_thanks, join_url
from tests.support.services import patience

REWARD, BONUS, QUESTIONS = 30, 5, 5
PAY = {"per_task": REWARD / 100, "pairs_per_task": QUESTIONS, "bonus": BONUS / 100}
SURVEY = "motto"
BONUS_SLACK_SECONDS = 1
MTURK_FAULTS = {
    **dict.fromkeys(["throttling", "server_errors", "lost_replies"], 0.07),
    **dict.fromkeys(["late_work", "reassigned", "malformed_answers", "empty_answers"], 0.1),
    "funds": 1.50,
}
# Chance alone would lose the reply to an approval or a bonus in few campaigns.
PROLIFIC_FAULTS = [("submissions/.*/transition", "lost_reply"), *[("/pay/", "lost_reply")] * 2]


def person(worker):
    """On a panel, the name that follows the code."""
    return worker.split()[-1]


class Venue:
    """`path` is the campaign file. Nothing that the venue holds is in the ledger.

    The checks allow for the people in `erased`, for those in `rolled_back`, whose work a restore
    took, and for extra bonuses. `granted` says, by their amounts, whether each is sure to be due.
    """

    def __init__(self, folder, stack, seed=None, **settings):
        """With a seed the platform misbehaves."""
        self.folder, self.stack, self.seed = Path(folder), stack, seed
        self.settings = {"n_items": 8, "estimator": "tri-exp", "pay": PAY, **settings}
        self.question = self.settings.get("question", {})
        self.erased, self.rolled_back, self.granted, self.is_down = set(), set(), {}, False
        self.path = self.open()

    def write(self, **settings):
        crowd = {} if "kind" in self.question else {"replay": "ratings.csv"}
        crowd |= self.settings.get("crowd", {}) | settings.get("crowd", {})
        return write_campaign(self.folder, **self.settings | settings | {"crowd": crowd or None})

    def set_down(self, is_down):
        """Begin or end an outage."""
        self.is_down = is_down

    def send_rater(self, campaign, while_at_work=lambda: None):
        """Somebody visits, unless the platform brings its own raters."""

    def committed(self):
        """The cents that the platform has taken or holds. Fails if anything was bought twice."""
        return 0

    def reopened(self, campaign):
        """The cents for places that the platform offers again before the ledger can know."""
        return 0

    def check_extras(self, amounts):
        """Gives the amounts that are not extra bonuses."""
        for cents, is_due in self.granted.items():
            assert is_due <= amounts.count(cents) <= 1, "a bonus is unpaid, or was paid twice"
        return sorted(cents for cents in amounts if cents not in self.granted)


class MTurkVenue(Venue):
    def open(self):
        crowd = {}
        if self.seed is not None:
            # A token lasts a day and a HIT shows within minutes, so both never fail together.
            forgetful = {"expired_tokens": 1, "lost_replies": 0.25}
            either = forgetful if self.seed % 2 else {"visibility_seconds": patience()}
            crowd = {"faults": MTURK_FAULTS | either, "delay_seconds": 0.3, "abandonment": 0.1}
            crowd["raters"] = 4  # So that an erased one comes back.
        self.state = self.folder / "service"
        settings = {"crowd": crowd, "seed": self.seed or 0}
        self._state = sandbox.new_state(self.write(**settings), self.state)
        self.stack.callback(self._state.disconnect)
        service, gateway = create_app(self._state), Response("Back soon", 503)

        async def app(scope, receive, send):
            await (gateway if self.is_down else service)(scope, receive, send)

        self.server = self.stack.enter_context(Server(app))
        platform = {"kind": "mturk", "endpoint": self.server.url, "concurrency": 2}
        return self.write(**settings, platform=platform)

    def committed(self):
        twice = "SELECT 1 FROM {} GROUP BY {} HAVING count(*) > 1"
        with open_market(self._state) as market:
            assert not market.one(twice.format("hits", "annotation")), "a task was bought twice"
            assert not market.one(twice.format("bonuses", "worker, assignment, amount")), (
                "a bonus was paid twice"
            )
            return sandbox.OPENING_BALANCE - market.one("SELECT balance FROM account")[0]

    def check(self, campaign):
        """Gives the number of tasks done."""
        self.committed()
        books = sandbox.check_books(campaign, self.state)
        usual = self.check_extras([to_cents(bonus["BonusAmount"]) for bonus in books.bonuses])
        assert set(usual) <= {BONUS}, "bonuses differ"
        kept = [work for work in books.assignments if work["WorkerId"] not in self.erased]
        assert campaign.peek().answers == sum(_count_answers(w.get("Answer", "")) for w in kept), (
            "answers were lost, or kept after an erasure"
        )
        return len(books.assignments)


def _count_answers(document):
    with suppress(ElementTree.ParseError):
        fields = [[part.text for part in answer] for answer in ElementTree.fromstring(document)]
        return sum(name.startswith("rating_") and "n/a" not in text for name, text in fields)
    return 0


class PageVenue(Venue):
    """Raters use our own page, so their memories are the only outside books of the answers."""

    @property
    def survey(self):
        return SURVEY if "survey" in self.question else None

    def check_work(self, campaign, sent, thanked):
        """`sent` has each person's form. Gives the number of tasks done."""
        work = select(raters.c.worker, submissions.c.raw).select_from(submissions.join(raters))
        with campaign.ledger.read() as connection:
            rows = connection.execute(work.where(raters.c.campaign_id == campaign.id)).all()
        kept = [row for row in rows if row.raw not in (b"", ERASED_WORK)]
        forms = {person(row.worker): dict(parse_qsl(row.raw.decode())) for row in kept}
        assert len(forms) == len(kept), "work was stored twice"
        assert forms.keys() >= thanked - self.erased - self.rolled_back, "work was lost"
        assert forms == {name: sent[name] for name in forms.keys() - self.erased}, "work differs"
        assert sum(row.raw == ERASED_WORK for row in rows) == len(self.erased), "work was lost"
        assert campaign.peek().answers == QUESTIONS * len(forms), "answers were lost"
        if self.survey and forms:
            table = read_rows(campaign.folder / "participants/survey.csv")
            written = [row[SURVEY] for row in table]
            assert sorted(written) == sorted(form[f"survey_{SURVEY}"] for form in forms.values())
        return len(forms) + len(self.erased)


class ProlificVenue(PageVenue):
    def open(self):
        faults, script = None, []
        # A bonus stays out of sight until a killed process is back, and may be sent again.
        delay = patience()
        if self.seed is not None:
            calls = dict.fromkeys(["throttled", "server_error", "lost_reply"], 0.03)
            habits = dict.fromkeys(["returns", "abandons", "late"], 0.07)
            faults = prolific.Faults(**calls, **habits, list_delay=0.3, bonus_delay=delay)
            script = PROLIFIC_FAULTS
        self.fake = prolific.FakeProlific(faults=faults, seed=self.seed or 0)
        self.stack.enter_context(self.fake).script += script
        self.crowd = prolific.Crowd(self.fake, self.seed or 0, survey=self.survey)
        wait = (delay + BONUS_SLACK_SECONDS) / 60
        options = {"overrun": 1.5, "grace_minutes": 0.05, "bonus_wait_minutes": wait}
        return self.write(platform=self.fake.platform(**options, linger_minutes=10))

    def set_down(self, is_down):
        self.is_down, kinds = is_down, ["server_error", *prolific.GARBLED]
        self.fake.outage = kinds[len(self.fake.calls) % len(kinds)] if is_down else None

    def send_rater(self, campaign, while_at_work=lambda: None):
        if not self.is_down:
            self.crowd.send_one(while_at_work=while_at_work)

    def committed(self):
        with self.fake.lock:
            market = self.fake.market
            for session in market.sessions.values():
                sums = [cents for cents, _ in session.bonuses] + [session.reward]
                assert max(map(sums.count, (REWARD, BONUS, *self.granted))) <= 1, "paid twice"
            on_offer = [each for each in market.studies.values() if each["status"] == "ACTIVE"]
            assert len(on_offer) <= 1, "bought twice"
            held = ("RESERVED", "ACTIVE")
            places = market.fillable + sum(
                s.status in held and not s.overdue for s in market.sessions.values()
            )
            return market.spent + places * market.with_fee(REWARD)

    def reopened(self, campaign):
        """Those of people who sent answers and left. Their task is open until a poll shows it."""
        unseen = select(submissions.c.external_id).join(tasks)
        unseen = unseen.where(tasks.c.campaign_id == campaign.id, tasks.c.state == "open")
        with campaign.ledger.read() as connection:
            names = connection.scalars(unseen).all()
        with self.fake.lock:
            market = self.fake.market
            left = sum(market.sessions[name].status in ("TIMED-OUT", "RETURNED") for name in names)
            return min(left, market.fillable) * market.with_fee(REWARD)

    def check(self, campaign):
        self.committed()
        sessions = self.fake.market.sessions
        sent = {sessions[key].participant: form for key, form in self.crowd.sent.items()}
        thanked = {sessions[key].participant for key in self.crowd.thanked}
        done = self.check_work(campaign, sent, thanked)
        rows = prolific.check_money(campaign, self.fake.market)
        for key in {row.external_id for row in rows if row.raw}:
            earned = sum(row.amount for row in rows if row.external_id == key)
            assert earned >= REWARD + BONUS, "unpaid work"
        sent = [cents for session in sessions.values() for cents, _ in session.bonuses]
        self.check_extras(sent + [row.amount for row in rows if row.state == "owed"])
        return done


class PanelVenue(PageVenue):
    def open(self):
        self.sent, self.thanked, self.draw = {}, set(), random.Random(self.seed)
        if self.seed is not None:
            self.settings["pay"] = PAY | {"minutes_allowed": 0.1}
        return self.write(platform={"kind": "panel", "linger_minutes": 10})

    def send_rater(self, campaign, while_at_work=lambda: None):
        name = f"guest-{self.draw.getrandbits(48):012x}"
        rater = PageRater(join_url(campaign), name, survey=self.survey)
        with suppress(httpx.TransportError):
            rater.open()
            rater.start()
        abandons = self.seed is not None and self.draw.random() < 0.1
        if rater.pairs and not abandons:
            while_at_work()
            self.sent[name] = rater.answers()
            if is_thanks(prolific.Crowd.insist(rater.submit)):
                self.thanked.add(name)

    def check(self, campaign):
        done = self.check_work(campaign, self.sent, self.thanked)
        owed = select(payments.c.amount).filter_by(campaign_id=campaign.id, state="owed")
        with campaign.ledger.read() as connection:
            amounts = sorted(connection.scalars(owed))
        assert self.check_extras(amounts) == sorted([REWARD, BONUS] * done), "unpaid or paid twice"
        totals = campaign.peek()
        assert (totals.spent, totals.reserved) == (sum(amounts), 0), "the money differs"
        assert totals.budget is None or totals.spent <= totals.budget, "over budget"
        return done


VENUES = {
    "mturk": MTurkVenue,
    "panel": PanelVenue,
    "prolific": ProlificVenue,
}
