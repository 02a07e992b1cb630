"""Each platform with people behind it and books of its own, in one shape for the survival tests."""

import random
from contextlib import suppress
from pathlib import Path
from urllib.parse import parse_qsl

import httpx
from sqlalchemy import select

from pairgauge.campaign.ledger.tables import payments, submissions
from pairgauge.money import to_cents
from pairgauge_tasks.sandbox.server import create_app
from pairgauge_tasks.serving import Server
from tests.support import prolific, sandbox
from tests.support.campaigns import write_campaign
from tests.support.page import PageRater, is_thanks, join_url

PAY = {"per_task": 0.30, "pairs_per_task": 5, "bonus": 0.05}
MTURK_FAULTS = {
    **dict.fromkeys(["throttling", "server_errors", "lost_replies"], 0.07),
    **dict.fromkeys(["late_work", "reassigned", "malformed_answers", "empty_answers"], 0.1),
    "funds": 1.50,
    "latency_seconds": 0.05,
}


class Venue:
    """`path` is the campaign file. Nothing that the venue holds is in the ledger."""

    def __init__(self, folder, stack, seed=None, **settings):
        """With a seed the platform misbehaves."""
        self.folder, self.stack, self.seed = Path(folder), stack, seed
        self.settings = {"n_items": 8, "estimator": "tri-exp", "pay": PAY, **settings}
        self.path = self.open()

    def write(self, **settings):
        return write_campaign(self.folder, **self.settings, **settings)

    def send_rater(self, campaign):
        """Somebody visits, unless the platform brings its own raters."""

    def committed(self):
        """The cents that the platform has taken or holds."""
        return 0


class MTurkVenue(Venue):
    def open(self):
        crowd = {"replay": "ratings.csv"}
        if self.seed is not None:
            # A token lasts a day and a HIT shows within minutes, so both never fail together.
            either = {"expired_tokens": 0.5} if self.seed % 2 else {"visibility_seconds": 0.5}
            crowd |= {"faults": MTURK_FAULTS | either, "delay_seconds": 0.3, "abandonment": 0.1}
        self.state = self.folder / "service"
        settings = {"crowd": crowd, "seed": self.seed or 0}
        app = create_app(sandbox.new_state(self.write(**settings), self.state))
        url = self.stack.enter_context(Server(app)).url
        return self.write(**settings, platform={"kind": "mturk", "endpoint": url, "concurrency": 1})

    def committed(self):
        with sandbox.outside(self.state) as client:
            balance = to_cents(client.get_account_balance()["AvailableBalance"])
        before_top_up = self.seed is not None and balance <= 100 * MTURK_FAULTS["funds"]
        return 0 if before_top_up else sandbox.OPENING_BALANCE - balance

    def check(self, campaign):
        return len(sandbox.check_books(campaign, self.state).assignments)


class ProlificVenue(Venue):
    def open(self):
        faults = None
        if self.seed is not None:
            chances = ["throttled", "server_error", "lost_reply", "returns", "abandons", "late"]
            faults = prolific.Faults(
                **dict.fromkeys(chances, 0.07), list_delay=0.3, bonus_delay=0.3
            )
        fake = self.stack.enter_context(prolific.FakeProlific(faults=faults, seed=self.seed or 0))
        self.crowd = prolific.Crowd(fake, self.seed or 0)
        options = {"overrun": 1.5, "grace_minutes": 0.05, "bonus_wait_minutes": 0.05}
        return self.write(platform=fake.platform(**options))

    def send_rater(self, campaign):
        self.crowd.send_one()

    def committed(self):
        with self.crowd.fake.lock:
            return self.crowd.fake.market.spent

    def check(self, campaign):
        prolific.check_books(campaign, self.crowd)
        return len(self.crowd.thanked)


class PanelVenue(Venue):
    """The panel's only outside books are the raters' memories of being thanked."""

    def open(self):
        self.thanked, self.late, self.draw = [], [], random.Random(self.seed)
        if self.seed is not None:
            self.settings["pay"] = PAY | {"minutes_allowed": 0.1}
        return self.write(platform={"kind": "panel", "linger_minutes": 0})

    def send_rater(self, campaign):
        rater = PageRater(join_url(campaign), f"guest {self.draw.random()}")
        with suppress(httpx.TransportError):
            rater.open()
            rater.start()
        abandons = self.seed is not None and self.draw.random() < 0.1
        if rater.pairs and not abandons:
            thanked = is_thanks(prolific.Crowd.insist(rater.submit))
            (self.thanked if thanked else self.late).append(rater.answers())

    def check(self, campaign):
        owed = select(submissions.c.raw, payments.c.amount).join(payments)
        owed = owed.where(payments.c.campaign_id == campaign.id, payments.c.state == "owed")
        with campaign.ledger.read() as connection:
            rows = connection.execute(owed).all()
        stored = sorted((sorted(parse_qsl(row.raw.decode())), row.amount) for row in rows)
        # Late work that had to wait for room may have got it since.
        done = self.thanked + [w for w in self.late if (sorted(w.items()), 30) in stored]
        earned = [(sorted(work.items()), cents) for work in done for cents in (30, 5)]
        assert stored == sorted(earned), "work was lost, unpaid or paid twice"
        totals = campaign.peek()
        assert (totals.spent, totals.reserved) == (35 * len(done), 0), "the money differs"
        assert totals.budget is None or totals.spent <= totals.budget, "over budget"
        return len(done)


VENUES = {
    "mturk": MTurkVenue,
    "panel": PanelVenue,
    "prolific": ProlificVenue,
}
