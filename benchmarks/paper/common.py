"""What the experiments share."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

import numpy as np
import pandas as pd
from scipy.spatial.distance import squareform

from pairgauge.arrays import Bools, Floats

PLACES = 72

Tables = Iterator[tuple[str, pd.DataFrame]]
Result = TypeVar("Result")


def timed(job: Callable[..., Result], *arguments: object) -> tuple[Result, float]:
    """The result, and the CPU seconds that it took."""
    start = time.process_time()
    result = job(*arguments)
    return result, time.process_time() - start


def road_distances(data: Path) -> Floats:
    """The first 72 places, in place of the paper's 72 in San Francisco. The longest is 1."""
    matrix = pd.read_csv(data / "travel/road_gr120/matrix.csv", index_col=0).to_numpy(float)
    distances = squareform(matrix[:PLACES, :PLACES])
    return distances / distances.max()


def choose_known(n_pairs: int, share: float, rng: np.random.Generator) -> Bools:
    return rng.permutation(n_pairs) < round(share * n_pairs)
