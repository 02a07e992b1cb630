"""Estimates from some of a study's raters alone."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from typing import Any

from pairgauge.errors import InputError
from pairgauge.results.estimate import Estimate
from pairgauge.study import Study


def estimates_by(
    estimate: Estimate, groups: Mapping[Any, Hashable] | None = None
) -> dict[Any, Estimate]:
    """An estimate for each group of raters, from that group's answers and nothing else.

    Features are not used, since they would make the groups look more alike than their answers do.

    Args:
        estimate: From `Study.estimate`.
        groups: By worker, the name of their group. Other workers are left out. By default each
            worker is a group.
    """
    return dict(each_estimate(estimate, groups))


def each_estimate(
    estimate: Estimate, groups: Mapping[Any, Hashable] | None
) -> Iterator[tuple[Any, Estimate]]:
    """As `estimates_by`, one at a time, in the order in which the groups first answered."""
    group_of = {worker: worker for worker in estimate.workers} if groups is None else dict(groups)
    rows = defaultdict(list)
    for row in estimate.told.rows():
        if row[0] in group_of:
            rows[group_of[row[0]]].append(row)
    if not rows:
        raise InputError("None of these workers has answers in the estimate.")
    settings, scale = estimate.settings, estimate.told.kind.scale
    for name, theirs in rows.items():
        is_one_person = len({row[0] for row in theirs}) == 1
        study = Study(
            estimate.item_ids,
            (scale.min, scale.max),
            scale.high,
            estimate.told.estimator,
            settings.seed,
            kind=settings.kind,
            population="raters" if is_one_person else settings.population,
            tolerate_conflicts=True,
            texts=settings.texts,
            progress=False,
            **estimate.options.model_dump(exclude_unset=True),
        )
        study.tell(theirs)
        yield name, study.estimate()
