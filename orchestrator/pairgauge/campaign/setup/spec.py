"""A campaign file with everything that it names, read and checked before anything is spent."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from pairgauge.campaign.config.model import Config
from pairgauge.campaign.platform import Platform, PlatformType, Terms
from pairgauge.campaign.quality.siblings import check_siblings
from pairgauge.campaign.records import budget
from pairgauge.campaign.records.practice import check_practice
from pairgauge.campaign.records.screening import check_screening
from pairgauge.campaign.setup.config_file import read_config
from pairgauge.campaign.study_cache import study_arguments
from pairgauge.errors import InputError
from pairgauge.feature_source import FeatureSource
from pairgauge.inputs.item_checks import check_items
from pairgauge.inputs.items import list_items
from pairgauge.inputs.ratings import Ratings, read_ratings
from pairgauge.items import Item
from pairgauge.language.catalogues import check_overrides, parse_locale
from pairgauge.media.placing import placed
from pairgauge.money import to_decimal
from pairgauge.settings import MAX_ASKED
from pairgauge.study import Study


@dataclass(frozen=True)
class CampaignSpec:
    """A checked campaign file, with its items, its ratings and its platform's quote."""

    config: Config
    items: Sequence[Item]
    """Local media is named by its full path, or by its name in the ledger if the file is gone."""
    ratings: Ratings | None
    features: FeatureSource
    platform: type[Platform]
    terms: Terms

    @classmethod
    def read(
        cls, path: Path, platform_type: PlatformType, stored: Sequence[Item] = ()
    ) -> "CampaignSpec":
        """`stored` are the campaign's items if it has started. They go on as they were accepted."""
        return cls.of(read_config(path, platform_type, bool(stored)), platform_type, stored)

    @classmethod
    def of(
        cls, config: Config, platform_type: PlatformType, stored: Sequence[Item] = ()
    ) -> "CampaignSpec":
        """As `read`, from settings that have been read."""
        items, notes = _read_items(config, stored)
        Study(**study_arguments(config, items))  # Refuses sizes that the estimator cannot serve.
        check_screening(config, items)
        check_practice(config, items)
        check_siblings(config)
        notes += check_overrides(parse_locale(config.question.language), config.question.words)
        notes += _timing_notes(config)
        ratings = _read_ratings(config, items, started=bool(stored))
        features = FeatureSource.read(config.features, items, started=bool(stored))
        platform = platform_type(config.platform.kind)
        terms = platform.quote(config, items)
        terms = replace(terms, notes=[*notes, *terms.notes, *platform.review(config, items)])
        spec = cls(config, items, ratings, features, platform, terms)
        spec._check_budget()
        return spec

    @property
    def places(self) -> int:
        """Places in one task."""
        return self.platform.places_per_task(self.config)

    @property
    def place_cost(self) -> int:
        return budget.place_cost(self.config, self.terms, self.places)

    @property
    def most_places(self) -> int:
        return budget.places_left(self.config, self.place_cost) // self.places * self.places

    @property
    def most_answers(self) -> int:
        return self.most_places * self.config.pay.pairs_per_task

    @property
    def most_cost(self) -> int:
        return self.most_places * self.place_cost

    @property
    def most_raters(self) -> int:
        """With no limit on people, each place may go to a new one."""
        limits = (self.config.budget.raters, self.terms.most_raters, self.most_places)
        return min(filter(None, limits))

    @cached_property
    def media(self) -> dict[str, str]:
        """For each local file, its name in the ledger, which shows raters nothing of its path."""
        paths = {path for item in self.items for path in item.local_media.values()}
        return {
            path: file_digest(file) + file.suffix.lower() if file.is_absolute() else path
            for path, file in zip(paths, map(Path, paths), strict=True)
        }

    @property
    def stored_items(self) -> list[Item]:
        return [item.relocated(self.media.__getitem__) for item in self.items]

    def _check_budget(self) -> None:
        limits, page = self.config.budget, self.config.pay.pairs_per_task
        money, cost = budget.money_limit(self.config), self.place_cost * self.places
        if money is not None and money < cost:
            raise InputError(
                f"budget.money is {to_decimal(money)}, but one task costs {to_decimal(cost)} with "
                "fees. Raise the budget or lower pay.per_task."
            )
        if limits.answers is not None and limits.answers < page * self.places:
            raise InputError(
                f"budget.answers is {limits.answers}, but one task brings {page * self.places}. "
                "Raise the budget or lower pay.pairs_per_task."
            )
        if limits.raters is not None and limits.raters < self.config.raters_per_pair:
            raise InputError("budget.raters is below raters_per_pair. Raise it.")
        if not self.most_places:
            raise InputError(
                "Tasks cost nothing, so budget.money sets no limit. "
                "Add budget.answers or pay.per_task."
            )
        if self.most_answers > MAX_ASKED:
            raise InputError(
                f"The budget buys {self.most_answers:,} answers, and the limit is {MAX_ASKED:,}. "
                "Set budget.answers."
            )


def _timing_notes(config: Config) -> list[str]:
    question = config.question
    if config.pay.minutes_per_task or not (question.practice or question.survey):
        return []
    return [
        "Practice and the survey lengthen a rater's first task, and the default time leaves them "
        "out. Time it with `pairgauge preview`, and set pay.minutes_per_task."
    ]


def _read_items(config: Config, stored: Sequence[Item]) -> tuple[list[Item], list[str]]:
    source = config.items
    if stored and (not source.exists() or (source.is_dir() and not any(source.iterdir()))):
        return list(stored), [f"{source} is gone or empty, so the ledger's items are used."]
    same, by_id = config.kind.of_records, {item.id: item for item in stored}
    # What raters are shown must not change in mid-campaign.
    records = same and (not stored or any(item.fields for item in stored))
    listing = list_items(config.items, records, by_id)
    for at, item in enumerate(listing.items):
        try:
            listing.items[at] = placed(item, by_id.get(item.id))
        except InputError as error:
            raise listing.error(at, str(error)) from None
    return listing.items, [*listing.notes, *check_items(listing, by_id, same)]


def _read_ratings(config: Config, items: Sequence[Item], started: bool) -> Ratings | None:
    if config.ratings is None:
        return None
    ids, layout = [item.id for item in items], vars(config.layout) if config.layout else {}
    try:
        return read_ratings(config.ratings, None, ids, kind=config.kind, **layout)
    except InputError as error:
        # The ledger has them already, and a digest shows whether the files are still the same.
        if started and config.ratings.exists():
            return None
        if " --" not in str(error):
            raise
        raise InputError(
            f"{error} In a campaign file, options go under layout, as in "
            "`layout: {columns: {rating: q7}, missing: [99]}`."
        ) from None


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
