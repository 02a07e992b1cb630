"""Running the chains: how many, for how long, and which of their draws to keep."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import cycle, islice, starmap
from typing import Any, NamedTuple, TypeVar

import numpy as np

from pairgauge.answers import Answers
from pairgauge.arrays import Floats, Ints, NamedArrays, Singles
from pairgauge.compiled import in_threads
from pairgauge.estimators.latent import convergence, kinds
from pairgauge.estimators.latent.chain import Chain, ChainState, Problem
from pairgauge.estimators.latent.choices.chain import ChoiceChain
from pairgauge.estimators.latent.choices.draws import ChoiceDraws
from pairgauge.estimators.latent.convergence import Diagnostics
from pairgauge.estimators.latent.draws import Draws, implied_of, part_of, stored_draws
from pairgauge.estimators.latent.observations import Observations
from pairgauge.estimators.latent.ratings.chain import RatingChain
from pairgauge.estimators.latent.ratings.kinds import rough_shares
from pairgauge.estimators.latent.ratings.observations import Rated
from pairgauge.raters.by_rater import only
from pairgauge.raters.groups import NO_GROUP, find_groups
from pairgauge.settings import Population

# Small studies can afford many chains, which between them find more of the posterior's modes.
MANY_CHAINS, SOME_CHAINS, FEW_CHAINS = 8, 4, 2
MOST_ITEMS_FOR_MANY, MOST_ANSWERS_FOR_SOME, MOST_CHOICES_FOR_SOME = 150, 20_000, 8000
# In a large study with over twice this many answers an item, chains warm up on this many first.
SCOUTING_RATINGS, SCOUTING_CHOICES = 60, 35
COLD_SWEEPS, WARM_SWEEPS, KEPT_SWEEPS = 50, 12, 30
# A few choices leave many modes open, and sweeps over them are cheap. So their chains start
# afresh each time, and are kept for longer.
FEW_CHOICES, FEW_CHOICES_SWEEPS = 4000, 60
# Chains that disagree run on for twice as long, up to this many times.
EXTENSIONS = 2
HOPELESS_R_HAT = 1.6
# Raters are judged only once the items have had time to find their places.
UNJUDGED_SWEEPS, CORRECTION_EVERY = 15, 8
WARMUP_ADAPTATION, STEADY_ADAPTATION = 0.3, 0.1
STORED_BYTES, FEWEST_DRAWS = 24e6, 32
# Below this, a sweep is mostly Python, and threads would only queue for the interpreter.
FEWEST_ANSWERS_FOR_THREADS = 1500
# A large study keeps its draws while these shares of all answers, and of any item's, are new.
FEWEST_TO_KEEP_DRAWS, MOST_UNSEEN, MOST_UNSEEN_OF_AN_ITEM = 20_000, 0.05, 0.25


@dataclass(frozen=True)
class Run:
    """The draws of all chains, and the states from which they can go on."""

    draws: Draws
    repeated: Ints
    """The pairs that the draws' residuals belong to."""
    n_answers: int
    """How many of the study's answers the draws have seen."""
    diagnostics: Diagnostics
    chains: list[ChainState]
    kind_shares: Floats
    """Kinds by raters: how often the rater was of that kind."""
    groups: Ints
    """As `find_groups` gives them. Members count alike, or the largest would drown the rest."""
    tables: list[Singles] = field(default_factory=list)
    """A cache for `Posterior`, which goes wherever the draws do."""

    def arrays(self) -> NamedArrays:
        arrays = {name: np.asarray(getattr(self, name)) for name in _PLAIN_FIELDS}
        arrays["diagnostics"] = np.array(self.diagnostics)
        for prefix, columns in (("draws", self.draws), ("chains", _stack(self.chains))):
            arrays |= {f"{prefix}.{name}": array for name, array in columns._asdict().items()}
        return arrays

    @classmethod
    def from_arrays(cls, arrays: NamedArrays) -> "Run":
        plain: dict[str, Any] = {name: arrays[name][()] for name in _PLAIN_FIELDS}
        return cls(
            draws=stored_draws(arrays, "draws."),
            chains=list(
                map(ChainState, *(arrays[f"chains.{name}"] for name in ChainState._fields))
            ),
            diagnostics=Diagnostics(*arrays["diagnostics"].tolist()),
            **plain,
        )


_PLAIN_FIELDS = ("repeated", "n_answers", "kind_shares", "groups")


def sample(
    answers: Answers,
    observe: Callable[[Answers], Observations],
    seen: Observations,
    population: Population,
    previous: Run | None,
    rng: np.random.Generator,
) -> Run:
    """Goes on from `previous`, if any, which is the run for the first part of `answers`.

    `seen` is what `observe` makes of all the answers.
    """
    if previous is not None and isinstance(seen, Rated) and _is_small_change(seen, previous):
        return _with_newcomers(seen, previous)
    groups = find_groups(answers)
    starts: list[ChainState | None]
    chains, kept, scouting, goes_on = _effort(seen)
    previous = previous if goes_on else None
    if previous is None:
        starts, warmup = [None] * chains, COLD_SWEEPS
        if len(seen) > 2 * scouting * seen.n_items:
            some = rng.random(len(answers)) < scouting * seen.n_items / len(seen)
            scout = _Sampler(observe(only(answers, some)), 0, population, groups, rng)
            starts, warmup = list(scout.warm_up(starts)), WARM_SWEEPS
    else:
        new_share = 1 - previous.n_answers / len(answers)
        # After a flood of new answers the old fit is little better than none.
        warmup = round(np.interp(new_share, [0, 0.4, 1], [2, WARM_SWEEPS, COLD_SWEEPS]))
        starts = list(previous.chains[:chains])
    sampler = _Sampler(seen, len(answers), population, groups, rng)
    run = sampler.run(starts, warmup, kept)

    upright = [chain for chain in run.chains if not kinds.are_backwards(seen, chain.kind)]
    if len(upright) < len(run.chains):
        # A chain that took the scale the wrong way round would never find its way back.
        starts = list(islice(cycle(upright or [None]), len(run.chains)))
        run = sampler.run(starts, WARM_SWEEPS if upright else COLD_SWEEPS, kept)
    if previous is not None and run.diagnostics.r_hat > HOPELESS_R_HAT:
        # Earlier answers can leave chains in modes that the later ones rule out.
        fresh = sampler.run([None] * len(starts), COLD_SWEEPS, KEPT_SWEEPS)
        run = min(run, fresh, key=lambda one: one.diagnostics.r_hat)
    for extension in range(1, EXTENSIONS + 1):
        if not run.diagnostics.converged:
            run = sampler.run(list(run.chains), 0, kept * 2**extension)
    return run


class _Effort(NamedTuple):
    chains: int
    kept_sweeps: int
    scouting_answers: float = np.inf
    goes_on: bool = True
    """Whether the chains of an earlier fit are continued."""


def _effort(seen: Observations) -> _Effort:
    chains = MANY_CHAINS if seen.n_items <= MOST_ITEMS_FOR_MANY else SOME_CHAINS
    if isinstance(seen, Rated):
        if len(seen) <= MOST_ANSWERS_FOR_SOME:
            return _Effort(chains, KEPT_SWEEPS)
        return _Effort(FEW_CHAINS, KEPT_SWEEPS, SCOUTING_RATINGS)
    if len(seen) <= FEW_CHOICES:
        return _Effort(chains, FEW_CHOICES_SWEEPS, goes_on=False)
    if len(seen) <= MOST_CHOICES_FOR_SOME:
        return _Effort(SOME_CHAINS, KEPT_SWEEPS)
    return _Effort(FEW_CHAINS, KEPT_SWEEPS, SCOUTING_CHOICES)


def _is_small_change(seen: Observations, previous: Run) -> bool:
    unseen = seen.row >= previous.n_answers
    return bool(
        len(seen) >= FEWEST_TO_KEEP_DRAWS
        and previous.diagnostics.converged
        and len(previous.groups) >= (1 - MOST_UNSEEN) * seen.n_raters
        and unseen.mean() <= MOST_UNSEEN
        and np.all(seen.per_item(unseen) <= MOST_UNSEEN_OF_AN_ITEM * seen.per_item())
    )


def _with_newcomers(seen: Rated, previous: Run) -> Run:
    """The same draws, with the kinds of new raters. `Posterior` adds the new answers to them."""
    more = 0, seen.n_raters - len(previous.groups)
    last = part_of(previous.draws, slice(-1, None))
    fitted = implied_of(last, seen, seen.pairs, previous.repeated).means[0, seen.slot]
    return replace(
        previous,
        kind_shares=rough_shares(seen, fitted, previous.kind_shares),
        groups=np.pad(previous.groups, more, constant_values=NO_GROUP),
    )


class _Trace(NamedTuple):
    draws: list[Draws]
    kinds: list[Ints]
    state: ChainState


class _Sampler:
    def __init__(
        self,
        seen: Observations,
        n_answers: int,
        population: Population,
        groups: Ints,
        rng: np.random.Generator,
    ) -> None:
        self._problem = Problem(seen, equals=groups != NO_GROUP)
        self._n_answers, self._population, self._rng = n_answers, population, rng
        self._groups = groups

    def run(self, starts: list[ChainState | None], warmup: int, kept: int) -> Run:
        seen = self._problem.seen
        draw_bytes = 68 * seen.n_items + 2 * len(seen.repeated)
        affordable = int(max(FEWEST_DRAWS, STORED_BYTES / draw_bytes)) // len(starts)
        traces = self._traces(starts, warmup, kept, min(KEPT_SWEEPS, affordable) // 2 * 2)
        draws = _stack([draw for trace in traces for draw in trace.draws])
        shares, guessed = _shares(traces), 0.0
        if isinstance(draws, ChoiceDraws):
            # Lapses could all be one view. Those of random raters would each be their own.
            at_random = shares[kinds.RANDOM] * self._problem.per_rater / len(seen)
            guessed = float(np.hypot(draws.lapses.mean(), np.linalg.norm(at_random)))
        return Run(
            draws=draws,
            repeated=seen.repeated,
            n_answers=self._n_answers,
            diagnostics=convergence.diagnose(draws, len(starts), seen, guessed, self._rng),
            chains=[trace.state for trace in traces],
            kind_shares=shares,
            groups=self._groups,
        )

    def warm_up(self, starts: list[ChainState | None]) -> list[ChainState]:
        return [trace.state for trace in self._traces(starts, COLD_SWEEPS, 0, 0)]

    def _traces(
        self, starts: list[ChainState | None], warmup: int, kept: int, draws: int
    ) -> list[_Trace]:
        trace = partial(self._trace, warmup, kept, draws)
        jobs = list(zip(starts, self._rng.spawn(len(starts)), strict=True))
        worthwhile = len(self._problem.seen.slot) >= FEWEST_ANSWERS_FOR_THREADS
        return (
            in_threads(lambda job: trace(*job), jobs) if worthwhile else list(starmap(trace, jobs))
        )

    def _trace(
        self,
        warmup: int,
        kept: int,
        n_draws: int,
        start: ChainState | None,
        rng: np.random.Generator,
    ) -> _Trace:
        sort = RatingChain if isinstance(self._problem.seen, Rated) else ChoiceChain
        chain: Chain = sort(self._problem, start, rng)
        # Members of the smaller groups disagree with most raters, and are sincere all the same.
        judged = (self._groups <= 1) & (self._problem.per_rater >= kinds.FEWEST_TO_JUDGE)
        unjudged = UNJUDGED_SWEEPS if start is None else 0
        for sweep in range(warmup):
            if sweep >= unjudged and (sweep - unjudged) % CORRECTION_EVERY == 0:
                chain.correct_kinds(judged)
            chain.sweep(WARMUP_ADAPTATION, judged if sweep >= unjudged else None)
        recorded = set(np.linspace(kept - 1, 0, n_draws).round())
        draws, verdicts = [], []
        for sweep in range(kept):
            chain.sweep(STEADY_ADAPTATION, judged)
            verdicts.append(chain.kind)
            if sweep in recorded:
                draws.append(chain.record(self._population))
        return _Trace(draws, verdicts, chain.state())


def _shares(traces: list[_Trace]) -> Floats:
    verdicts = np.concatenate([trace.kinds for trace in traces])
    return np.array([(verdicts == kind).mean(axis=0) for kind in range(len(kinds.FLAGS))])


Stackable = TypeVar("Stackable", bound=Draws | ChainState)


def _stack(records: list[Stackable]) -> Stackable:
    return type(records[0])(*map(np.stack, zip(*records, strict=True)))
