"""The estimators by name, each paired with its own question selection."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from pairgauge.errors import InputError, suggestion

if TYPE_CHECKING:
    from pairgauge.estimators.base import Estimator

DEFAULT_ESTIMATOR = "latent"

# Named, not imported, so that a command loads Numba only when it fits something.
ESTIMATORS = {
    "latent": "pairgauge.estimators.latent.estimator:Latent",
    "tri-exp": "pairgauge.estimators.histogram.estimator:TriExp",
    "bl-random": "pairgauge.estimators.histogram.estimator:BLRandom",
    "ls-maxent-cg": "pairgauge.estimators.histogram.estimator:LSMaxEntCG",
    "maxent-ips": "pairgauge.estimators.histogram.estimator:MaxEntIPS",
    "tri-exp-er": "pairgauge.estimators.entities.estimator:TriExpER",
    "rand-er": "pairgauge.estimators.entities.estimator:RandER",
}


def check_estimator(name: str) -> None:
    if name not in ESTIMATORS:
        raise InputError(
            f"There is no estimator {name!r}.{suggestion(name, ESTIMATORS)} "
            f"The choices are {', '.join(ESTIMATORS)}."
        )


def estimator_type(name: str) -> "type[Estimator]":
    check_estimator(name)
    found: type[Estimator] = resolve_name(ESTIMATORS[name])
    return found
