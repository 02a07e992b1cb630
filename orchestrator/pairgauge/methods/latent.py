"""The default method: the latent-point model, with questions chosen to lower its variance."""

from dataclasses import fields

import numpy as np
from scipy.special import ndtri

from pairgauge.estimation.latent import raters
from pairgauge.estimation.latent.chain import Chain, ChainState
from pairgauge.estimation.latent.observations import observe
from pairgauge.estimation.latent.posterior import Draws, Posterior, record
from pairgauge.estimation.latent.prior import Prior
from pairgauge.methods.base import Fit, Method
from pairgauge.selection.variance_reduction import choose


class LatentFit(Fit):
    def __init__(self, seen, draws, chains, table, over):
        self.posterior, self.chains, self.table, self.over = (
            Posterior(seen, draws),
            chains,
            table,
            over,
        )
        self.mean, self.variance = self.posterior.moments()

    def interval(self, level):
        reach = ndtri(0.5 + level / 2) * np.sqrt(self.variance)
        return (self.mean - reach).clip(0, 1), (self.mean + reach).clip(0, 1)

    def predict(self, pairs, raters):
        return self.mean[pairs], self.posterior.sample(pairs)[2].astype(float)

    def choose(self, count, pending, copies, rng):
        return choose(self.posterior, count, pending, copies, self.over, rng)

    def rater_table(self):
        return dict(self.table)

    def state(self):
        state = {f"draws.{k}": v for k, v in vars(self.posterior.draws).items()}
        state |= {
            f"chains.{f.name}": np.stack([getattr(c, f.name) for c in self.chains])
            for f in fields(ChainState)
        }
        return state | {f"raters.{k}": v for k, v in self.table.items()}


class Latent(Method):
    def fit(self, answers, previous, rng):
        seen = observe(answers)
        prior = Prior(seen)
        starts = (
            previous.chains if previous is not None and len(previous.posterior.seen) else [None] * 4
        )
        rows, chains, habits = [], [], []
        for start, own in zip(starts, rng.spawn(len(starts))):
            chain = Chain(seen, prior, start, own)
            for k in range(10 if start else 40):
                chain.advance(0.3, judge=bool(start) or k > 10)
            for k in range(30):
                now = chain.advance(0.1)
                rows.append(record(now, seen, own))
                habits.append((now.kind, now.rater_offset, now.rater_slope, now.rater_precision))
            chains.append(chain.state())
        kind, offset, slope, precision = map(np.array, zip(*habits))
        shares = (kind == np.arange(4)[:, None, None]).mean(axis=1)
        table = {
            "weight": shares[0] + shares[3],
            "offset": offset.mean(0) / 4,
            "slope": slope.mean(0),
            "noise": (0.45 / precision).mean(0),
            "flag": np.array(raters.KINDS)[shares.argmax(0)],
        }
        return LatentFit(seen, Draws(*map(np.stack, zip(*rows))), chains, table, self.settings.over)

    def restore(self, answers, state, rng):
        def part(prefix):
            return {k.removeprefix(prefix): v for k, v in state.items() if k.startswith(prefix)}

        chains = [
            ChainState(*row) for row in zip(*(part("chains.")[f.name] for f in fields(ChainState)))
        ]
        return LatentFit(
            observe(answers), Draws(**part("draws.")), chains, part("raters."), self.settings.over
        )
