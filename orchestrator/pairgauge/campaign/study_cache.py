"""A campaign's Study, kept in step with the answers in the ledger."""

import hashlib
from collections.abc import Callable, Sequence
from typing import Any

from sqlalchemy import Connection, func, select

from pairgauge.answer_log import Row
from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.config.model import Config
from pairgauge.campaign.ledger.tables import ITEM_COLUMNS, answers, fits, raters, withdrawals
from pairgauge.campaign.records import features, rounds, screening
from pairgauge.errors import InputError
from pairgauge.items import Item
from pairgauge.scale import Histogram, Range, Rating
from pairgauge.source_digest import source_digest
from pairgauge.study import Study

TOLD_COLUMNS = ("id", "rating", "low", "high", "histogram")
TOLD_AT_ONCE = 50_000
Reader = Callable[[int, int], Sequence[Sequence[Any]]]
"""Gives the next answers after one id and up to another, but for those of excluded raters.

A row has the rater's pseudonym, `TOLD_COLUMNS` and the items.
"""


def study_arguments(config: Config, items: Sequence[Item]) -> dict[str, Any]:
    """Nothing here comes from `crowd`, which the planner must never see."""
    scale = config.kind.scale
    return {
        "item_ids": [item.id for item in items],
        "texts": [item.full_text for item in items],
        "scale": (scale.min, scale.max),
        "high": scale.high,
        "kind": config.question.kind,
        "over": config.over,
        "tolerate_conflicts": True,
        **config.model_dump(include={"estimator", "population", "seed", "selection"}),
        **(config.model_extra or {}),
    }


class StudyCache:
    """Starts from the last saved fit, whichever process made it, and reads only newer answers.

    With no usable fit it repeats the recorded rounds, which gives the same study.
    """

    def __init__(self, campaign: Campaign) -> None:
        self._campaign = campaign
        self._arguments = study_arguments(campaign.config, campaign.items)
        self._features = features.read(campaign)
        self._study: Study | None = None
        self._last_answer_id = 0
        self._saved_answer_id: int | None = None
        self._refused_answer_id = -1
        excluded = select(raters.c.id).where(raters.c.campaign_id == campaign.id, raters.c.excluded)
        withdrawn = select(withdrawals.c.external_id).filter_by(campaign_id=campaign.id)
        with campaign.ledger.read() as connection:
            left_out = [sorted(connection.scalars(query)) for query in (excluded, withdrawn)]
        digest = self._features and self._features.digest
        inputs = repr((source_digest(), digest, self._arguments, left_out))
        self._signature = hashlib.sha256(inputs.encode()).hexdigest()

    def blank(self) -> Study:
        """A study with the campaign's settings and no answers."""
        return Study(**self._arguments, features=self._features, progress=False)

    def study(self, known: Reader | None = None) -> Study:
        """The study, told every answer so far. New answers are predicted before they are fitted.

        `known` gives the first answers, if the caller has already read them from the ledger.
        """
        own = {"campaign_id": self._campaign.id}
        usable = (fits.c.campaign_id == self._campaign.id) & (fits.c.signature == self._signature)
        usable &= fits.c.last_answer_id != self._refused_answer_id
        study, self._study = self._study, None  # Stays unset if catching up fails half-way.
        with self._campaign.ledger.read() as connection:
            saved_id = connection.scalar(select(fits.c.last_answer_id).where(usable))
            if study is None or (saved_id or 0) < self._last_answer_id:
                study, self._last_answer_id, self._saved_answer_id = self.blank(), 0, None
            snapshot = None
            if saved_id is not None and saved_id != self._saved_answer_id:
                snapshot = connection.scalar(select(fits.c.snapshot).where(usable))
            ends = rounds.last_answer_ids(connection, self._campaign, after=saved_id or 0)
            newest = connection.scalar(select(func.max(answers.c.id)).filter_by(**own)) or 0
        readers = [*filter(None, [known]), self._read]
        if snapshot is not None:
            self._tell(study, readers, up_to=saved_id or 0)
            study.screen(screening.results(self._campaign, saved_id))
            try:
                study.restore(snapshot)
            except InputError:
                self._refused_answer_id = saved_id or 0
                return self.study(known)
        for end in ends:
            self._tell(study, readers, up_to=end)
            if study.is_checkpoint_due:
                study.screen(screening.results(self._campaign, self._last_answer_id))
                study.estimate()
        self._tell(study, readers, up_to=newest)
        study.screen(screening.results(self._campaign, self._last_answer_id))
        self._study, self._saved_answer_id = study, saved_id
        return study

    def snapshot(self, study: Study) -> dict[str, Any]:
        """What `save` needs, prepared outside the transaction because it may have to fit."""
        return {
            "campaign_id": self._campaign.id,
            "signature": self._signature,
            "last_answer_id": self._last_answer_id,
            "snapshot": study.snapshot(),
        }

    def save(self, connection: Connection, snapshot: dict[str, Any]) -> None:
        connection.execute(fits.delete().where(fits.c.campaign_id == self._campaign.id))
        connection.execute(fits.insert(), snapshot)
        self._saved_answer_id = snapshot["last_answer_id"]

    def _tell(self, study: Study, readers: Sequence[Reader], up_to: int) -> None:
        """A piece at a time, since a row takes far more memory than it does in the study."""
        id_at = self._arguments["item_ids"].__getitem__
        for read in readers:
            while self._last_answer_id < up_to and (piece := read(self._last_answer_id, up_to)):
                rows: list[Row] = []
                for pseudonym, _, centre, low, high, weights, *items in piece:
                    row = (pseudonym, *map(id_at, items))
                    rows.append(
                        row if centre is None else (*row, _rating(centre, low, high, weights))
                    )
                study.tell(rows)
                self._last_answer_id = piece[-1][1]

    def _read(self, after: int, up_to: int) -> Sequence[Sequence[Any]]:
        size = self._campaign.config.kind.size
        query = (
            select(raters.c.pseudonym, *answers.c[*TOLD_COLUMNS, *ITEM_COLUMNS[:size]])
            .select_from(answers.join(raters))
            .where(answers.c.campaign_id == self._campaign.id, ~raters.c.excluded)
            .where(answers.c.id > after, answers.c.id <= up_to)
        )
        with self._campaign.ledger.read() as connection:
            return connection.execute(query.order_by(answers.c.id).limit(TOLD_AT_ONCE)).all()


def _rating(centre: float, low: float | None, high: float, weights: list[float] | None) -> Rating:
    if weights is not None:
        return Histogram(weights)
    return centre if low is None else Range(low, high)
