"""Tables on the terminal, and curves in image files."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from pairgauge.arrays import Floats

MOST_POINTS = 400


def show(rows: Sequence[Mapping[str, object]], decimals: int = 3) -> None:
    print(pd.DataFrame(rows).round(decimals).to_string(index=False), end="\n\n", flush=True)


def draw(path: Path, x_label: str, panels: Mapping[str, Mapping[str, Floats]]) -> None:
    """Panels by title, each with its curves by name. A curve has one value for each step."""
    figure = Figure(figsize=(4 * len(panels), 3.2), layout="constrained")
    for axes, (title, curves) in zip(
        figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True
    ):
        for name, curve in curves.items():
            steps = np.linspace(0, len(curve) - 1, MOST_POINTS).astype(int)
            axes.plot(steps + 1, curve[steps], label=name)
        axes.set(title=title, xlabel=x_label)
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(frameon=False, fontsize="small")
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=90)
