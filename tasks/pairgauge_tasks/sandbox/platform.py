"""The MTurk client against our own server, which each process starts for itself."""

from collections.abc import Sequence
from functools import cached_property
from itertools import islice
from random import Random

from pairgauge.arrays import Floats
from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.config.model import Config
from pairgauge.campaign.ledger.platforms import mturk_state
from pairgauge.campaign.platform import Progress, Task, Terms
from pairgauge.campaign.records.aliases import Aliases
from pairgauge.errors import InputError
from pairgauge.items import Item
from pairgauge_tasks.crowd.raters import SimulatedRaters
from pairgauge_tasks.crowd.reading import caveats, read_beliefs
from pairgauge_tasks.mturk.client import Client
from pairgauge_tasks.mturk.hit_type import requirements
from pairgauge_tasks.mturk.once import made_once
from pairgauge_tasks.mturk.options import SandboxOptions
from pairgauge_tasks.mturk.platform import MTurk
from pairgauge_tasks.sandbox.direct import Direct
from pairgauge_tasks.sandbox.eligibility import qualifies
from pairgauge_tasks.sandbox.forgetting import forget
from pairgauge_tasks.sandbox.hosting import Host, host
from pairgauge_tasks.sandbox.simulation import open_market, worker_id
from pairgauge_tasks.sandbox.state import DATABASE, State


class Sandbox(MTurk):
    """MTurk's protocol against a local server with simulated raters."""

    Options = SandboxOptions

    def __init__(self, campaign: Campaign) -> None:
        super().__init__(campaign)
        self.folder = campaign.folder / "sandbox"
        self.poll_seconds = 0.5

    @classmethod
    def quote(cls, config: Config, items: Sequence[Item]) -> Terms:
        return super().quote(*_as_shown(config, items))

    @classmethod
    def review(cls, config: Config, items: Sequence[Item]) -> Sequence[str]:
        size = config.crowd and config.crowd.raters
        if size == 0:
            return [
                "crowd.raters is 0, so HITs wait for people. "
                "`pairgauge sandbox` serves the site where they take them."
            ]
        if size and size < config.raters_per_pair:
            raise InputError("crowd.raters is below raters_per_pair. Raise it, or leave it out.")
        return caveats(read_beliefs(config, [item.id for item in items]), config.kind)

    def prepare(self) -> int:
        campaign = self.campaign
        with campaign.ledger.read() as connection:
            created = mturk_state.read(connection, campaign.id).sandbox_created
        state = State(self.folder) if created else State.create(self.folder)
        beliefs = read_beliefs(campaign.config, [item.id for item in campaign.items])
        state.install(campaign.config, beliefs)
        state.add_media(campaign.media_names, campaign.read_media)
        state.disconnect()
        with campaign.write() as connection:
            mturk_state.write(connection, campaign.id, sandbox_created=True)
        return super().prepare()

    @property
    def endpoint(self) -> str:
        """Also the address of the worker site."""
        return self._host.url

    def collect(self, task: Task) -> Progress:
        progress = super().collect(task)
        if not progress.finished and self.exhausted():
            self.close(task)  # Or it would wait out its lifetime for raters who do not exist.
        return progress

    def exhausted(self) -> bool:
        config = self.campaign.config
        if not (config.crowd and config.crowd.raters):
            return False
        wanted = requirements(self.options, self._bar)
        with open_market(self._host.state) as market:
            everyone = map(worker_id, market.raters.arrivals(Random(0)))
            eligible = (worker for worker in everyone if qualifies(market, worker, wanted))
            return len(list(islice(eligible, config.raters_per_pair))) < config.raters_per_pair

    def forget(self) -> None:
        if (self.folder / DATABASE).exists():
            forget(self._host.state, Aliases.peek(self.campaign).mask)

    def truth(self) -> Floats | None:
        config, crowd = self.campaign.config, self.campaign.config.crowd
        if not (crowd and crowd.truth) or crowd.replay or crowd.raters == 0:
            return None
        try:
            beliefs = read_beliefs(config, [item.id for item in self.campaign.items])
        except InputError:  # A worker need not have the user's files.
            return None
        raters = SimulatedRaters(crowd, beliefs, config.kind, config.seed)
        return raters.true_distances() if beliefs.truth.size else None

    @made_once
    def _books_client(self) -> Client:
        # HTTP would be most of an audit's time.
        return self._client(Direct(self._host.state))

    @cached_property
    def _host(self) -> Host:
        return host(self.folder, self.campaign.key)

    @cached_property
    def _shown(self) -> tuple[Config, Sequence[Item]]:
        return _as_shown(self.campaign.config, self.campaign.items)


def _as_shown(config: Config, items: Sequence[Item]) -> tuple[Config, Sequence[Item]]:
    if not SandboxOptions.of(config.platform).ids_only:
        return config, items
    question = config.question.model_copy(update={"instructions": "", "consent": ""})
    return config.model_copy(update={"question": question}), [Item(item.id) for item in items]
