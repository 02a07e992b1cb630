"""Triplets and odd-one-out with the default estimator.

    python -m benchmarks.choices questions [COMPLETE_SET...] [--items 40] [--seeds 2]
    python -m benchmarks.choices speed
    python -m benchmarks.choices minutes RATINGS_SET CHOICES_SET...

`questions` compares chosen questions with random ones, and checks intervals and stops. `speed`
needs cblearn. `minutes` compares ratings and choices of the same items, by raters' time.
"""

import argparse
from pathlib import Path

from benchmarks.choices import minutes, questions, speed
from benchmarks.choices.crowds import Simulated
from benchmarks.latent_shapes import SHAPES

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("part", choices=["questions", "speed", "minutes"])
parser.add_argument("folders", nargs="*", type=Path, metavar="DATA_SET")
parser.add_argument("--items", type=int, default=40)
parser.add_argument("--shapes", nargs="*", default=list(SHAPES), choices=list(SHAPES))
parser.add_argument("--budgets", nargs="+", type=int, default=[10, 20, 40])
parser.add_argument("--noise", type=float, default=Simulated.NOISE, help="in sds of the distances")
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--seeds", type=int, default=1)
args = parser.parse_args()
Simulated.NOISE = args.noise
{"questions": questions, "speed": speed, "minutes": minutes}[args.part].main(args)
