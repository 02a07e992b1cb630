"""The report's facts in words: the methods paragraph and the bill."""

from decimal import Decimal
from importlib.metadata import version

import numpy as np

from pairgauge.results.contents import Results
from pairgauge.results.estimate import Estimate

_PAPER = "Rahman, Basu Roy and Das, 2017"
_ESTIMATORS = {
    "latent": "a Bayesian model that places the items in a latent space and allows for each "
    "rater's own use of the scale and noise",
    "tri-exp": f"Tri-Exp ({_PAPER})",
    "bl-random": f"the BL-Random baseline ({_PAPER})",
    "ls-maxent-cg": f"LS-MaxEnt-CG ({_PAPER})",
    "maxent-ips": f"MaxEnt-IPS ({_PAPER})",
    "tri-exp-er": f"Tri-Exp for entity resolution ({_PAPER})",
    "rand-er": "transitive closure of the answers to randomly ordered questions",
}
_POPULATIONS = {
    "crowd": "A distance is the mean answer of the crowd from which the raters came, and its "
    "standard deviation allows for which of them did.",
    "raters": "A distance is the mean answer of these raters, and may not hold for other people.",
}
_PLATFORMS = {
    "mturk": " through a Mechanical Turk endpoint",
    "panel": " on a web page",
    "prolific": " recruited through Prolific",
}


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def money(results: Results, amount: Decimal | str, places: int = 2) -> str:
    return f"{results.summary.get('currency') or ''}{Decimal(amount):,.{places}f}"


def bill(results: Results) -> list[tuple[str, str]]:
    """Lines that say where the money went. There are none for ratings that came from a file."""
    summary, payments = results.summary, results.payments
    if payments is None:
        return []
    spent = Decimal(summary["spent"])
    fees = sum(map(Decimal, map(str, payments.loc[payments["state"] == "paid", "fee"])), Decimal())
    amounts = {
        "Spent": spent,
        "Of which fees paid": fees,
        "Of which owed to raters": Decimal(summary.get("owed") or 0),
        "Reserved for open tasks": Decimal(summary["reserved"]),
        "Left in the budget": Decimal(summary.get("left") or 0),
    }
    lines = [
        (name, money(results, sum_)) for name, sum_ in amounts.items() if sum_ or name == "Spent"
    ]
    if spent and len(results.answers):
        lines.append(("For each answer", money(results, spent / len(results.answers), 4)))
    return lines


def methods(results: Results, estimate: Estimate) -> str:
    return " ".join([*_collection(results, estimate), *_estimation(results, estimate)])


def _collection(results: Results, estimate: Estimate) -> list[str]:
    summary, scale, counts = results.summary, results.scale, estimate.answers.counts()
    rater = "simulated rater" if summary["simulated"] else "rater"
    who = counted(len(estimate.workers), rater) if results.names_raters else "unidentified raters"
    question = f" (\N{LEFT DOUBLE QUOTATION MARK}{results.prompt}\N{RIGHT DOUBLE QUOTATION MARK})"
    sentences = [
        f"We analysed {counted(len(estimate.answers), 'rating')} of pairs of "
        f"{len(results.items):,} items, given by {who}"
        f"{_PLATFORMS.get(summary['platform'] or '', '')} on a scale from {scale.min:g} to "
        f"{scale.max:g} where higher means more {scale.high}{question if results.prompt else ''}.",
        f"They cover {np.count_nonzero(counts):,} of the {len(counts):,} pairs "
        f"({np.mean(counts > 0):.1%}).",
    ]
    if excluded := len(results.answers) - len(estimate.answers):
        sentences.append(f"We excluded a further {counted(excluded, 'rating')}.")
    if Decimal(summary["spent"]):
        cost = "simulated cost" if summary["simulated"] else "cost"
        sentences.append(f"The {cost} was {money(results, summary['spent'])}, including any fees.")
    return sentences


def _estimation(results: Results, estimate: Estimate) -> list[str]:
    summary = results.summary
    method = _ESTIMATORS.get(summary["estimator"], "its estimator")
    if estimate.fit.pdfs is not None:
        method += f", on histograms of {estimate.options.buckets} buckets"
    seed = f" (seed {summary['seed']})"
    sentences = [
        "Ratings were rescaled to distances from 0 to 1, and the distance of every pair was "
        f"estimated in pairgauge {version('pairgauge')}{seed} with {method}.",
        "The root mean square of the model's standard deviations was "
        f"{estimate.variance() ** 0.5:.3f}.",
    ]
    if (share := estimate.feature_share) is not None:
        sentences.append(
            f"The model's prior used features of the items from {summary['features']}. It learnt "
            f"from the answers how far to trust them: they explain {share:.0%} of the distances' "
            "variance. The estimated distances are therefore not independent of these features."
        )
    if estimate.r_hat is not None:
        sentences.append(_POPULATIONS[estimate.settings.population])
        sentences.append(f"The sampler's R-hat was {estimate.r_hat:.2f}.")
    if forecast := estimate.forecast:
        sentences.append(
            f"The last {counted(forecast.answers, 'rating')}, predicted before the model saw them, "
            f"had a root-mean-square error of {forecast.error**0.5:.3f}, where the model expected "
            f"{forecast.expected**0.5:.3f} including the raters' noise."
        )
    return sentences
