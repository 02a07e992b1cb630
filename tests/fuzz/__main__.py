"""Feeds damaged input to our own parsers. Anything but a result or our own error is a fault.

python -m tests.fuzz [--seconds S] [--seed N] [--keep DIR] [TARGET...]
"""

import argparse
import contextlib
import faulthandler
import logging
import random
import resource
import signal
import sys
import tempfile
import time
import traceback
import warnings
from collections import Counter
from itertools import cycle
from pathlib import Path

import structlog

from pairgauge.errors import PairgaugeError
from pairgauge.estimators import ESTIMATORS
from tests.fuzz.damage import damaged
from tests.fuzz.targets import TARGETS

MOST_CPU_SECONDS = 10
# For a damaged length in a MATLAB file, SciPy asks for up to 4 GB that it never touches.
MOST_BYTES = 6 * 1024**3


class TooSlow(BaseException):
    pass


def _give_up(*_):
    raise TooSlow


def fuzz(name, seconds, seed, keep):
    """For this many seconds of CPU. Keeps the first input of each fault, and gives their number."""
    cases = [(path, path.read_bytes(), read) for path, read in TARGETS[name]()]
    for path, _, read in cases:  # Loads the libraries and kernels.
        with contextlib.suppress(PairgaugeError):
            read(path)
    tally, faults, deadline = Counter(), set(), time.process_time() + seconds
    for number, (path, content, read) in enumerate(cycle(cases)):
        if time.process_time() > deadline:
            break
        path.write_bytes(given := damaged(content, random.Random(f"{seed} {number}")))
        signal.setitimer(signal.ITIMER_PROF, MOST_CPU_SECONDS)
        try:
            read(path)
            tally["read"] += 1
        except PairgaugeError:
            tally["refused"] += 1
        except BaseException as error:  # A panic in a Rust library is no Exception.
            if isinstance(error, KeyboardInterrupt):
                raise
            tally["faults"] += 1
            frames = traceback.extract_tb(error.__traceback__)
            ours = [frame for frame in frames if "/pairgauge" in frame.filename] or frames
            place = f"{Path(ours[-1].filename).name}:{ours[-1].lineno} {type(error).__name__}"
            if place not in faults:
                faults.add(place)
                keep.mkdir(parents=True, exist_ok=True)
                (kept := keep / f"{name}-{number}-{path.name}").write_bytes(given)
                print(f"  {kept.name}: {place}: {str(error)[:150]!a}", flush=True)
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
    print(f"{name}: {dict(tally)}", flush=True)
    return len(faults)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", help=f"by default all of {', '.join(TARGETS)}")
    parser.add_argument("--seconds", type=float, default=30, help="of CPU, for each target")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--keep", type=Path, default=Path("runs/fuzz"), help="for failing inputs")
    options = parser.parse_args()
    faulthandler.enable()
    warnings.simplefilter("ignore")
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.CRITICAL))
    signal.signal(signal.SIGPROF, _give_up)
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))
    ESTIMATORS["tally"] = "tests.support.tally:Tally"
    keep, faults = options.keep.resolve(), 0
    for name in options.targets or TARGETS:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            faults += fuzz(name, options.seconds, options.seed, keep)
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
