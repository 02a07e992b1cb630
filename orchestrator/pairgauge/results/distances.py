"""The analyses of a distance matrix, labelled with item ids."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from pairgauge.arrays import Bools, Floats, Ints, pair_items
from pairgauge.errors import InputError
from pairgauge.positions import Positions
from pairgauge.results.notebook import facts_html

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame, Series

    from pairgauge.results.analysis.lookup import Lookup
    from pairgauge.results.analysis.structure import Structure
    from pairgauge.results.prediction import Prediction

LEVEL = 0.9
"""The probability of the intervals in the files and the report."""
_ITEMS_SHOWN = 8


def check_level(level: float) -> None:
    if not 0 < level < 1:
        raise InputError(f"The level is {level}; give a probability such as 0.9.")


@dataclass(frozen=True, eq=False)
class Repair:
    """Distances that satisfy the triangle inequality, and how far they are from the estimate.

    Attributes:
        matrix: The repaired distances, on [0, 1], in the order of `item_ids`.
        rms_move: The root-mean-square change over all pairs.
        largest_move: The largest absolute change of any pair.
    """

    matrix: Floats
    rms_move: float
    largest_move: float


class Distances(ABC):
    """Symmetric matrices with a zero diagonal, in the order of `item_ids`.

    The methods import what they need, so that `import pairgauge` stays quick.
    """

    _item_ids: Sequence[Any]

    @property
    def item_ids(self) -> list[Any]:
        """The ids in the order of the matrices, as a new list each time."""
        return list(self._item_ids)

    @property
    @abstractmethod
    def matrix(self) -> Floats:
        """The estimated distances, from 0 (the same) to 1 (most different)."""

    @property
    @abstractmethod
    def sd(self) -> Floats:
        """The standard deviation of each estimated distance."""

    @property
    @abstractmethod
    def entities(self) -> Ints | None:
        """Each item's entity, if the estimator resolves entities."""

    @property
    @abstractmethod
    def rated(self) -> Bools:
        """Whether each item is in any answer."""

    @abstractmethod
    def interval(self, level: float = LEVEL) -> tuple[Floats, Floats]:
        """The lower and the upper bound of every distance, as two squares."""

    @property
    @abstractmethod
    def _prediction(self) -> "Prediction":
        """Raises InputError if the fit cannot predict."""

    @property
    @abstractmethod
    def _lookup(self) -> "Lookup":
        """Gives some distances without the others, where that is quicker."""

    @property
    def condensed(self) -> Floats:
        """One distance for each pair, as SciPy's `linkage` takes them."""
        from scipy.spatial.distance import squareform

        return np.asarray(squareform(self.matrix, checks=False), dtype=np.float64)

    def to_frame(self) -> "DataFrame":
        """The matrix, with item ids as index and columns."""
        return self._by_item(self.matrix, self.item_ids)

    def between(self, a: Iterable[Any], b: Iterable[Any]) -> tuple[Floats, Floats]:
        """The distances of some pairs. In a large study this spares making the matrix.

        Args:
            a: An item's id for each pair.
            b: The other item's id for each.

        Returns:
            Each pair's distance, and its standard deviation.

        Raises:
            InputError: If there is no such item, or the two lists differ in length.
        """
        if not all(isinstance(ids, Iterable) and not isinstance(ids, str) for ids in (a, b)):
            raise InputError('Give two lists of ids, even for one pair: ["cat"], ["dog"].')
        position = Positions(self._item_ids)
        first, second = (np.array([position[each] for each in ids], np.int64) for ids in (a, b))
        if len(first) != len(second):
            raise InputError(
                f"a has {len(first):,} ids and b has {len(second):,}. Give each one for every pair."
            )
        return self._lookup.between(first, second)

    def neighbours(self, item: Any = None, k: int = 5) -> "DataFrame":
        """The nearest neighbours of one item, or of every item.

        Above 3,000 items, those of every item are picked from a shortlist for each.

        Args:
            item: An item's id, or None for every item.
            k: How many neighbours each item gets, or all other items if there are fewer.

        Returns:
            The columns `item`, `rank`, `neighbour`, `distance`, `sd` and `probability`. The last
            is the chance that the neighbour is truly among the `k` nearest, if the distances'
            errors are normal and independent.

        Raises:
            InputError: If there is no such item, or `k` is not a whole number from 1.
        """
        from pairgauge.results.analysis.neighbours import nearest

        if not isinstance(k, int | np.integer) or k < 1:
            raise InputError(f"k is {k!r}; ask for 1 or more neighbours, as a whole number.")
        everyone = np.arange(len(self._item_ids))
        items = everyone if item is None else np.array([Positions(self._item_ids)[item]])
        near = nearest(self._lookup, items, everyone, min(k, len(everyone) - 1))
        return near.table(self.item_ids, items)

    def predict(self, features_a: Any, features_b: Any) -> tuple[Floats, Floats]:
        """Distances between items that are known only by their features, row by row.

        A row with the features of exactly one of the study's items stands for that item. For two
        such items, `matrix` and `sd` are better, since they add that pair's own answers.

        Args:
            features_a: An array or a DataFrame with the columns that the study's features had.
            features_b: The same for the other item of each pair.

        Returns:
            Each pair's distance, and its standard deviation.

        Raises:
            InputError: If the fit had no features or a matrix of them, or these do not match.
        """
        return self._prediction.pairs(features_a, features_b)

    def predict_neighbours(self, features: "DataFrame", k: int = 5) -> "DataFrame":
        """The nearest neighbours of new items, among the study's items and each other.

        Args:
            features: A row for each new item, indexed by id.
            k: How many neighbours each item gets, or all other items if there are fewer.

        Returns:
            The columns `item`, `rank`, `neighbour`, `distance`, `sd` and `in_study`. The last
            says whether the neighbour is one of the study's items.

        Raises:
            InputError: As `predict` does, or if an id is one of the study's.
        """
        return self._prediction.neighbours(features, k)

    def clusters(self, count: int | None = None, within: float | None = None) -> "Series[int]":
        """Cluster the items by average linkage.

        With neither argument, the silhouette chooses the number of clusters, and an item that
        is in no answer gets 0. After entity resolution, the clusters are the entities.

        Args:
            count: The exact number of clusters, from 1 to the number of items.
            within: Merge clusters while their mean distance is at most this, from 0 to 1.

        Returns:
            Each item's cluster number, indexed by id.

        Raises:
            InputError: If both arguments are given, or either is out of range.
        """
        from pairgauge.results.analysis import clusters

        if count is not None and within is not None:
            raise InputError("Give a count of clusters or a distance, not both.")
        if count is not None and not 1 <= count <= len(self._item_ids):
            raise InputError(f"Ask for 1 to {len(self._item_ids):,} clusters, not {count:,}.")
        if within is not None and not 0 <= within <= 1:
            raise InputError(f"The distance is {within:g}; distances run from 0 to 1.")
        if count is not None or within is not None:
            tree = clusters.tree(self.matrix)
            labels = clusters.cut(tree, count or clusters.count_within(tree, within or 0))
        elif (entities := self.entities) is not None:
            labels = entities
        else:
            labels = self.structure.clusters if self.structure else self.rated.astype(np.int64)
        return self._by_item(labels, ["cluster"])["cluster"]

    def coordinates(self, dimensions: int = 2) -> "DataFrame":
        """Embed the items by metric multidimensional scaling (SMACOF).

        Args:
            dimensions: The number of axes: at least 1, and fewer than the items.

        Returns:
            The columns `x1`, `x2`, ..., indexed by id, with the most variance along `x1`.
            `attrs["stress"]` is the normalised stress, from 0 (an exact fit) to 1.

        Raises:
            InputError: If `dimensions` is out of range.
        """
        from pairgauge.results.analysis.coordinates import embed, stress

        if not 1 <= dimensions < len(self._item_ids):
            raise InputError(f"Ask for 1 to {len(self._item_ids) - 1:,} dimensions.")
        points = embed(self.matrix, dimensions)
        frame = self._by_item(points, [f"x{axis + 1}" for axis in range(dimensions)])
        frame.attrs["stress"] = stress(self.matrix, points)
        return frame

    def repair(self) -> Repair:
        """Find a nearby matrix that satisfies the triangle inequality.

        Returns:
            That matrix, which need not be the nearest, and how far the distances moved.

        Raises:
            InputError: If there are more than 3,000 items.
        """
        from pairgauge.results.analysis.repair import MAX_ITEMS, repair

        n_items = len(self._item_ids)
        if n_items > MAX_ITEMS:
            raise InputError(f"The repair takes up to {MAX_ITEMS:,} items, not {n_items:,}.")
        metric = repair(self.matrix)
        moves = np.abs(metric - self.matrix)
        mean_square = (moves**2).sum() / (n_items * (n_items - 1))
        return Repair(metric, float(np.sqrt(mean_square)), float(moves.max()))

    def plot_map(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the items by metric scaling, named and coloured by cluster.

        Args:
            ax: Where to draw. By default, on a new pyplot figure.

        Raises:
            InputError: If fewer than three items are in any answer, as the other plots do.
        """
        return self._plot("map", ax)

    def plot_heat_map(self, ax: "Axes | None" = None) -> "Axes":
        """Draw every distance, in the order of the dendrogram.

        Args:
            ax: Where to draw. By default, on a new pyplot figure.
        """
        return self._plot("heat-map", ax)

    def plot_dendrogram(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the average-linkage tree.

        Args:
            ax: Where to draw. By default, on a new pyplot figure.
        """
        return self._plot("dendrogram", ax)

    @cached_property
    def structure(self) -> "Structure | None":
        """What the figures show. None if too few items are in any answer to show anything."""
        from pairgauge.results.analysis.structure import Structure

        return Structure.of(self._lookup, self.rated, self._predicted)

    @property
    def _predicted(self) -> Bools:
        """The items that are in no answer, and that the fit places by their features."""
        return np.zeros_like(self.rated)

    def _plot(self, name: str, ax: "Axes | None") -> "Axes":
        from pairgauge.results.report.figures import plot

        if self.structure is None:
            raise InputError("There is nothing to draw until three items are in some answer.")
        return plot(name, self.structure, list(map(str, self._item_ids)), ax)

    def _facts(self) -> dict[str, object]:
        return {}

    def _repr_html_(self) -> str:
        import pandas as pd

        from pairgauge.estimators.overall import even_sample
        from pairgauge.results.analysis.lookup import is_large

        n_items = len(self._item_ids)
        if is_large(n_items):
            sd = self._lookup.between(*pair_items(n_items, even_sample(n_items)))[1]
            error = np.linalg.norm(sd) / len(sd) ** 0.5
        else:
            error = np.linalg.norm(self.sd) / (n_items * (n_items - 1)) ** 0.5
        facts = {
            "Items": n_items,
            "Items in no answer": int((~self.rated).sum()) or None,
            "Typical error, by the model": f"{error:.3f}",
        }
        ends = np.unique(np.arange(-_ITEMS_SHOWN, _ITEMS_SHOWN) % n_items)
        ids = pd.Index(self.item_ids, tupleize_cols=False)[ends]
        corner = pd.DataFrame(self._lookup.among(ends).matrix, ids.rename("id"), ids).to_html(
            max_rows=_ITEMS_SHOWN, max_cols=_ITEMS_SHOWN, float_format="{:.2f}".format, border=0
        )
        return facts_html("Distances, from 0 to 1", facts | self._facts()) + corner

    def _by_item(self, values: Floats | Ints, columns: Sequence[Any]) -> "DataFrame":
        import pandas as pd

        index = pd.Index(self.item_ids, name="id", tupleize_cols=False)
        return pd.DataFrame(values, index, pd.Index(columns, tupleize_cols=False), copy=True)
