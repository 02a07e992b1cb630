"""Running the chains: how many, for how long, and which of their draws to keep."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, fields, replace
from functools import partial
from itertools import cycle, islice
from typing import NamedTuple

import numba
import numpy as np

from pairgauge.answers import Answers
from pairgauge.arrays import Bools, Floats, Ints, NamedArrays
from pairgauge.estimators.latent import kinds
from pairgauge.estimators.latent.chain import Chain, ChainState
from pairgauge.estimators.latent.dissent import find_dissenters
from pairgauge.estimators.latent.draws import Draw, record
from pairgauge.estimators.latent.observations import Observations
from pairgauge.items import MAX_ITEMS
from pairgauge.raters.groups import NO_GROUP, find_groups

# Small studies can afford many chains, which between them find more of the posterior's modes.
CHAINS_UP_TO_ITEMS = ((8, 150), (4, 400), (2, MAX_ITEMS))
COLD_SWEEPS, WARM_SWEEPS = 50, 10
KEPT_SWEEPS = 25
FEWEST_COLD_IN_ALL, FEWEST_KEPT_IN_ALL = 200, 100
# A refit works hardest once this share of the answers is new, and never less than LEAST_EFFORT.
FULL_EFFORT_SHARE, LEAST_EFFORT = 0.1, 0.25
# Raters are judged only once the items have had time to find their places.
UNJUDGED_SWEEPS = 15
WARMUP_ADAPTATION, STEADY_ADAPTATION = 0.3, 0.1
# Groups are sought afresh each time that the answers have grown by this factor.
GROUPING_GROWTH = 1.1
STORED_BYTES, FEWEST_DRAWS = 24e6, 32
# Below this, a sweep is mostly Python, and threads would only queue for the interpreter.
FEWEST_ANSWERS_FOR_THREADS = 1500


@dataclass(frozen=True)
class Run:
    draws: list[Draw]
    chains: list[ChainState]
    kind_shares: Floats
    """Kinds by raters: how often the rater was of that kind."""
    dissenters: Bools
    """Raters who disagree with most, but agree with each other."""
    groups: Ints
    """As `find_groups` gives them. Members count alike, or the largest would drown the rest."""
    turnover: float
    """The share of recent answers that came from newcomers; 0 if all answers came at once."""

    def arrays(self) -> NamedArrays:
        arrays: NamedArrays = {
            "kind_shares": self.kind_shares,
            "dissenters": self.dissenters,
            "groups": self.groups,
            "turnover": np.array(self.turnover),
        }
        for name in Draw._fields:
            arrays[f"draws.{name}"] = np.stack([getattr(draw, name) for draw in self.draws])
        for name in _CHAIN_FIELDS:
            arrays[f"chains.{name}"] = np.stack([getattr(chain, name) for chain in self.chains])
        return arrays

    @classmethod
    def from_arrays(cls, arrays: NamedArrays) -> "Run":
        draws = map(Draw, *(arrays[f"draws.{name}"] for name in Draw._fields))
        chains = map(ChainState, *(arrays[f"chains.{name}"] for name in _CHAIN_FIELDS))
        of_raters = arrays["kind_shares"], arrays["dissenters"], arrays["groups"]
        return cls(list(draws), list(chains), *of_raters, float(arrays["turnover"]))


_CHAIN_FIELDS = [field.name for field in fields(ChainState)]


class _Schedule(NamedTuple):
    unjudged: int
    warmup: int
    kept: int
    draws: int


def sample(
    answers: Answers,
    seen: Observations,
    previous: Run | None,
    new_share: float,
    rng: np.random.Generator,
) -> Run:
    """Goes on from `previous`, if any, which had not seen `new_share` of the answers."""
    dissenters, turnover = np.zeros(seen.n_raters, bool), 0.0
    if previous is None:
        starts: list[ChainState | None] = [None] * _count_chains(seen)
    else:
        starts = list(previous.chains)
        dissenters[: len(previous.dissenters)] = previous.dissenters
        latest = answers.rater[round((1 - new_share) * len(answers)) :]
        newcomers = np.count_nonzero(latest >= len(previous.dissenters)) / max(len(latest), 1)
        turnover = previous.turnover + min(1, 2 * new_share) * (newcomers - previous.turnover)
    groups = _groups(answers, previous, new_share)
    run = _run_chains(seen, starts, _schedule(seen, new_share), dissenters, groups, rng)
    upright = [chain for chain in run.chains if not kinds.are_backwards(seen, chain.kind)]
    if len(upright) < len(run.chains):
        # A chain that took the scale the wrong way round would never find its way back.
        starts = list(islice(cycle(upright or [None]), len(run.chains)))
        schedule = _schedule(seen, FULL_EFFORT_SHARE if upright else 1)
        run = _run_chains(seen, starts, schedule, dissenters, groups, rng)
    careless = run.kind_shares[kinds.RANDOM] > 0.5
    # Looking for dissent costs a fit of its own, so small refits take turns.
    if careless.any() and rng.random() * FULL_EFFORT_SHARE < new_share:
        dissenters = dissenters | find_dissenters(answers, careless | dissenters, rng)
        if (dissenters & careless).any():
            schedule = _schedule(seen, FULL_EFFORT_SHARE)
            run = _run_chains(seen, list(run.chains), schedule, dissenters, groups, rng)
    return replace(run, turnover=turnover)


def _groups(answers: Answers, previous: Run | None, new_share: float) -> Ints:
    before, now = np.log1p(len(answers) * np.array([1 - new_share, 1])) // np.log(GROUPING_GROWTH)
    if previous is None or now > before:
        return find_groups(answers)
    newcomers = answers.n_raters - len(previous.groups)
    return np.pad(previous.groups, (0, newcomers), constant_values=NO_GROUP)


def _count_chains(seen: Observations) -> int:
    return next(chains for chains, most in CHAINS_UP_TO_ITEMS if seen.n_items <= most)


def _schedule(seen: Observations, new_share: float) -> _Schedule:
    effort = float(np.clip(new_share / FULL_EFFORT_SHARE, LEAST_EFFORT, 1))
    chains = _count_chains(seen)
    cold = max(COLD_SWEEPS, FEWEST_COLD_IN_ALL / chains)
    # After a flood of new answers the old fit is little better than none.
    warmup = round(effort * np.interp(new_share, [0.4, 1], [WARM_SWEEPS, cold]))
    kept = round(effort * max(KEPT_SWEEPS, FEWEST_KEPT_IN_ALL / chains))
    draw_bytes = 68 * seen.n_items + 2 * len(seen.pairs)
    draws = min(kept, int(max(FEWEST_DRAWS, STORED_BYTES / draw_bytes)) // chains)
    return _Schedule(UNJUDGED_SWEEPS if new_share == 1 else 0, warmup, kept, draws)


def _run_chains(
    seen: Observations,
    starts: list[ChainState | None],
    schedule: _Schedule,
    dissenters: Bools,
    groups: Ints,
    rng: np.random.Generator,
) -> Run:
    allowed = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
    threads = allowed if len(seen) >= FEWEST_ANSWERS_FOR_THREADS else 1
    with ThreadPoolExecutor(min(threads, len(starts))) as pool:
        run_one = partial(_run_chain, seen, schedule, dissenters | (groups > 1), groups != NO_GROUP)
        draws, states, judged = zip(*pool.map(run_one, starts, rng.spawn(len(starts))), strict=True)
    verdicts = np.concatenate(judged)
    shares = np.array([(verdicts == kind).mean(axis=0) for kind in range(len(kinds.FLAGS))])
    kept = [draw for own in draws for draw in own]
    return Run(kept, list(states), shares, dissenters, groups, turnover=0)


def _run_chain(
    seen: Observations,
    schedule: _Schedule,
    trusted: Bools,
    equals: Bools,
    start: ChainState | None,
    rng: np.random.Generator,
) -> tuple[list[Draw], ChainState, list[Ints]]:
    chain = Chain(seen, start, equals, rng)
    for sweep in range(schedule.warmup):
        chain.sweep(WARMUP_ADAPTATION, trusted if sweep >= schedule.unjudged else None)
    recorded = np.linspace(schedule.kept - 1, 0, schedule.draws).round()
    draws, verdicts = [], []
    for sweep in range(schedule.kept):
        now = chain.sweep(STEADY_ADAPTATION, trusted)
        verdicts.append(now.kind)
        if sweep in recorded:
            draws.append(record(now, seen, rng))
    return draws, chain.state(), verdicts
