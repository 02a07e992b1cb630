"""The estimators by name, each paired with its own question selection."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from pairgauge.errors import InputError, suggestion
from pairgauge.settings import Settings

if TYPE_CHECKING:
    from pairgauge.methods.base import Method

DEFAULT_ESTIMATOR = "latent"
DEFAULT_ESTIMATORS = {"rating": DEFAULT_ESTIMATOR, "same": "tri-exp-er"}
ENTITY_ESTIMATORS = ("tri-exp-er", "rand-er")

# Named, not imported, so that a command loads Numba only when it fits something.
METHODS = {
    "latent": "pairgauge.methods.latent:Latent",
    "tri-exp": "pairgauge.methods.histogram:TriExp",
    "bl-random": "pairgauge.methods.histogram:BLRandom",
    "ls-maxent-cg": "pairgauge.methods.histogram:LSMaxEntCG",
    "maxent-ips": "pairgauge.methods.histogram:MaxEntIPS",
    "tri-exp-er": "pairgauge.methods.entities:TriExpER",
    "rand-er": "pairgauge.methods.entities:RandER",
}


def check_estimator(name: str) -> None:
    if name not in METHODS:
        raise InputError(
            f"There is no estimator {name!r}.{suggestion(name, METHODS)} "
            f"The choices are {', '.join(METHODS)}."
        )


def create_method(name: str, settings: Settings) -> "Method":
    check_estimator(name)
    method: Method = resolve_name(METHODS[name])(settings)
    return method
