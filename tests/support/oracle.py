"""The least that a platform can be: one module, whose only rater always gives the same rating."""

import json

from pairgauge.campaign.config.platform import PlatformOptions
from pairgauge.campaign.platform import Platform, Posted, Progress, Reply, Submission, Terms


class Oracle(Platform):
    class Options(PlatformOptions):
        rating: float = 5

    @classmethod
    def quote(cls, config, items):
        return Terms(real_money=False, fee=lambda *_: 1, simulated=True)

    def post(self, task):
        return Posted(task.token, task.pairs)

    def collect(self, task):
        rating = self.Options.of(self.campaign.config.platform).rating
        raw = json.dumps([(a, b, rating) for a, b in task.pairs])
        return Progress([Submission(task.token, "oracle", raw)], finished=True)

    def parse(self, raw):
        return [Reply((a, b), rating) for a, b, rating in json.loads(raw)]

    def pay(self, payment):
        return "paid"

    def close(self, task):
        pass

    def books(self):
        return []

    def set_barred(self, worker, barred):
        pass
