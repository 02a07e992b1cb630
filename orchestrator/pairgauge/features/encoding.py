"""Turning a table of numbers and categories into vectors, in a way that further items can repeat.

Columns form blocks. Each is centred, and scaled as a whole to an equal share of a variance of 1.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from pairgauge.arrays import Floats, Singles

MAX_CATEGORIES = 200
_NUMBERED = re.compile(r"(.*?)\d+\W?", re.DOTALL)
_AXES = ("x", "y", "z")


@dataclass(frozen=True)
class Block:
    """Numeric columns that share a unit, or one column of categories."""

    columns: Sequence[str]
    categories: Sequence[str] = ()
    centre: Sequence[float] = ()
    scale: float = 1.0

    def numbers(self, table: pd.DataFrame) -> Floats:
        """Before centring. A category is a column of 0 and 1; an unknown one has no column."""
        if not self.categories:
            return table[list(self.columns)].to_numpy(float)
        codes = pd.Index(self.categories).get_indexer(pd.Index(table[self.columns[0]]))
        return np.asarray(codes[:, None] == np.arange(len(self.categories)), dtype=float)


@dataclass(frozen=True)
class Encoding:
    """The centring, scaling and categories that were learnt from one set of items."""

    blocks: Sequence[Block]

    @classmethod
    def learn(cls, table: pd.DataFrame) -> "Encoding":
        """From finite numbers and text. Blocks that tell nothing about likeness are left out."""
        blocks = []
        for block in _blocks(table):
            numbers = block.numbers(table)
            if np.ptp(numbers, axis=0).any():
                spread = float(np.sqrt(numbers.var(axis=0).sum()))
                blocks.append(replace(block, centre=numbers.mean(axis=0).tolist(), scale=spread))
        return cls([replace(block, scale=block.scale * len(blocks) ** 0.5) for block in blocks])

    def encode(self, table: pd.DataFrame) -> Singles:
        """A vector for each row of a table that has these `columns`."""
        parts = [(block.numbers(table) - block.centre) / block.scale for block in self.blocks]
        return np.concatenate(parts, axis=1, dtype=np.float32)

    def surplus(self, table: pd.DataFrame) -> list[str]:
        """The table's numeric columns that would lengthen one of the embeddings."""
        spaces = {_space(block.columns[0]) for block in self.blocks if not block.categories}
        others = table.select_dtypes("number").columns.difference(self.columns, sort=False)
        return [name for name in others if _space(name) in spaces]

    @property
    def columns(self) -> list[str]:
        return [name for block in self.blocks for name in block.columns]

    @property
    def categorical(self) -> list[str]:
        """The columns that hold categories."""
        return [block.columns[0] for block in self.blocks if block.categories]

    @property
    def width(self) -> int:
        """The length of a vector."""
        return sum(len(block.centre) for block in self.blocks)

    @property
    def offset(self) -> Floats:
        """What centring took from each vector."""
        return np.concatenate([np.divide(block.centre, block.scale) for block in self.blocks])

    @property
    def description(self) -> str:
        """Such as `384 numbers and 1 category`."""
        categories = len(self.categorical)
        counts = (
            (len(self.columns) - categories, "number", "numbers"),
            (categories, "category", "categories"),
        )
        return " and ".join(f"{n:,} {one if n == 1 else many}" for n, one, many in counts if n)

    def to_json(self) -> list[dict[str, Any]]:
        """Plain values for `json.dumps`."""
        return [asdict(block) for block in self.blocks]

    @classmethod
    def from_json(cls, stored: Sequence[Mapping[str, Any]]) -> "Encoding":
        """The encoding that `to_json` described."""
        return cls([Block(**{**each, "categories": each["categories"] or ()}) for each in stored])


def _blocks(table: pd.DataFrame) -> Iterator[Block]:
    spaces: dict[tuple[str, str], list[str]] = defaultdict(list)
    for name, dtype in zip(table.columns, table.dtypes, strict=True):
        if is_numeric_dtype(dtype):
            spaces[_space(name)].append(name)
        elif categories := _shared_categories(table[name]):
            yield Block([name], categories)
    yield from map(Block, spaces.values())


def _space(name: str) -> tuple[str, str]:
    """Equal for the columns of an embedding: dim_1, dim_2 and so on, or x, y and z."""
    if numbered := _NUMBERED.fullmatch(name):
        return "numbered", numbered[1]
    return ("axes", "") if name.casefold() in _AXES else ("alone", name)


def _shared_categories(column: "pd.Series[str]") -> list[str]:
    """The commonest of those that at least two items have."""
    counts = column.value_counts().sort_index()
    return sorted(counts[counts > 1].nlargest(MAX_CATEGORIES).index)
