"""The Methods paragraph, from the record of what was done."""

from collections.abc import Iterator
from decimal import Decimal
from importlib.metadata import version

from pairgauge.results.amendments import amendments_in_words
from pairgauge.results.contents import EARLIER, PERSON, SIMULATED, Results
from pairgauge.results.estimate import Estimate
from pairgauge.results.report.provenance import Provenance, Tally
from pairgauge.results.report.wording import (
    listed,
    money,
    percentage,
    question_noun,
    unsent_pay,
)
from pairgauge.results.summary import distance_in_words
from pairgauge.text import counted

_PAPER = "Rahman, Basu Roy and Das, 2017"
_ESTIMATORS = {
    "latent": "a Bayesian model, sampled by Markov chain Monte Carlo, that places the items in a "
    "latent space, gives each pair a residual, and allows for each rater's own use of the scale, "
    "noise and weights on the dimensions",
    "tri-exp": f"Tri-Exp ({_PAPER})",
    "bl-random": f"the BL-Random baseline ({_PAPER})",
    "ls-maxent-cg": f"LS-MaxEnt-CG ({_PAPER})",
    "maxent-ips": f"MaxEnt-IPS ({_PAPER})",
    "tri-exp-er": f"Tri-Exp for entity resolution ({_PAPER})",
    "rand-er": "transitive closure of the answers to randomly ordered questions",
}
_LATENT_FOR_CHOICES = (
    "a Bayesian model, sampled by Markov chain Monte Carlo, that places the items in a latent "
    "space, makes a choice likelier the nearer the pair that it calls most alike, and allows for "
    "raters' lapses and their own weights on the dimensions"
)
_CHOICES = {
    "triplet": "Each answer says which of two items is more like a third, the anchor.",
    "odd-one-out": "Each answer says which of three items is the odd one out.",
}
_POPULATIONS = {
    "crowd": "the crowd from which the raters came, careless ones aside, and its standard "
    "deviation allows for which of them did.",
    "raters": "these raters, careless ones aside, and may not hold for other people.",
}
_PLATFORMS = {
    "sandbox": " on a local test site",
    "mturk": " through a Mechanical Turk endpoint",
    "panel": " on a web page",
    "prolific": " recruited through Prolific",
}


def methods(results: Results, estimate: Estimate, record: Provenance) -> str:
    if not record.total:
        return "No answer has been given, so there is nothing to describe."
    writer = _Methods(results, estimate, record)
    parts = (
        writer.collection,
        writer.selection,
        writer.amendment,
        writer.exclusion,
        writer.estimation,
    )
    return " ".join(sentence for part in parts for sentence in part())


class _Methods:
    def __init__(self, results: Results, estimate: Estimate, record: Provenance) -> None:
        self.results, self.summary = results, results.summary
        self.estimate, self.record, self.kind = estimate, record, estimate.told.kind
        self.has_scale = self.kind.rated and not self.kind.of_records
        self.answer = "rating" if self.has_scale else "answer" if self.kind.rated else "choice"
        self.question = question_noun(estimate)

    def collection(self) -> Iterator[str]:
        results, sources, scale = self.results, self.record.sources, self.kind.scale
        things = counted(len(results.items), "record" if self.kind.of_records else "item")
        what = f"{counted(self.record.total, self.answer)} {'of' if self.has_scale else 'on'}"
        if len(sources) == 1:
            given = f", given {self._by(*next(iter(sources.items())))}"
        else:
            given = ": " + listed(
                f"{t.answers:,} given {self._by(o, t)}" for o, t in sources.items()
            )
        yield f"The data are {what} {self.question}s of {things}{given}."
        if results.prompt and self.record.collected:
            prompt, when = self._at_first("question.prompt", results.prompt)
            yield f"The question was{when} \u201c{prompt}\u201d{'.' * prompt[-1].isalnum()}"
        if self.has_scale:
            ends = f"{scale.min:g} to {scale.max:g}"
            yield f"The scale ran from {ends}, where higher means more {scale.high}."
        elif self.kind.of_records:
            yield "Each answer says whether two records are the same thing."
        elif words := _CHOICES.get(self.estimate.settings.kind):
            yield words
        if results.is_made_up and SIMULATED in sources:
            yield "The simulated raters answered from a made-up geometry, unrelated to the items."
        if amount := Decimal(self.summary["spent"]) + unsent_pay(results):
            cost = "simulated cost" if results.is_play_money else "cost"
            yield f"The {cost} was {money(results, amount)}, including any fees."
        if self.summary["state"] != "finished":
            yield "The campaign had not finished."

    def selection(self) -> Iterator[str]:
        rounds, settings = self.results.rounds, self.estimate.settings
        chosen = self.estimate.told.chosen if rounds is None else self.record.collected
        if not chosen:
            return
        selection, when = self._at_first("selection", settings.selection)
        mode, also_when = self._at_first("mode", self.summary.get("mode", ""))
        if selection == "random":
            how = "chosen at random"
        elif rounds is None or (mode != "offline" and (when or also_when)):
            how = "chosen by the estimator, adaptively from any answers so far"
        elif mode == "offline":
            how = "planned by the estimator in advance"
        elif (
            len(fitted := rounds["answers"][rounds["answers"] < self.record.total]) and fitted.any()
        ):
            how = f"chosen adaptively by the estimator, in {counted(len(fitted), 'round')}"
        else:
            how = "chosen by the estimator before any answer had come"
        which = "" if chosen == self.record.total else f" for {chosen:,} of the {self.answer}s"
        yield f"The {self.question}s{which} were{when or also_when} {how}."

    def amendment(self) -> Iterator[str]:
        """A change after the last answer changed nothing about how they were collected."""
        last = self.record.collected
        yield from amendments_in_words(a for a in self.results.amendments if a.answers < last)

    def exclusion(self) -> Iterator[str]:
        record, answer = self.record, self.answer
        if record.excluded.answers:
            yield f"We excluded {self._tally(record.excluded)}."
        if record.of_one_item:
            yield f"We left out {counted(record.of_one_item, answer)} of an item against itself."
        if record.unfitted:
            yield f"We left out {counted(record.unfitted, answer)} that came after the fit."
        if record.dropped_copies:
            copies = counted(record.dropped_copies, answer)
            yield f"The model left out {copies} that duplicated others."
        if record.ignored.answers:
            yield (
                f"The model gave almost no weight to {self._tally(record.ignored)} whose answers "
                "looked random, constant or unrelated to the others'."
            )
        count = self.kind.count(len(self.results.items))
        share = percentage(record.questions / count)
        cover = f"{record.questions:,} of the {count:,} {self.question}s ({share})"
        if record.used.answers == record.total:
            yield f"The {answer}s cover {cover}."
        else:
            yield f"That left {self._tally(record.used)}, which cover {cover}."
        if record.mirrored.answers:
            mirrored = self._tally(record.mirrored)
            fault = "use the scale back to front" if self.kind.rated else "choose the opposite"
            yield f"The model mirrored {mirrored} who seemed to {fault}."
        if record.counted_copies:
            yield (
                f"The estimator took as independent {counted(record.counted_copies, answer)} that "
                "duplicated others."
            )

    def estimation(self) -> Iterator[str]:
        estimate, summary, fit = self.estimate, self.summary, self.estimate.fit
        if not self.record.used.answers:
            return
        method = _ESTIMATORS.get(summary["estimator"], f"the estimator {summary['estimator']}")
        if summary["estimator"] == "latent" and not self.kind.rated:
            method = _LATENT_FOR_CHOICES
        if fit.pdfs is not None:
            method += f", on histograms of {estimate.options.buckets} buckets"
        how = f"in pairgauge {version('pairgauge')} (seed {summary['seed']}) with {method}"
        if (entities := estimate.entities) is not None:
            found = counted(len(set(entities.tolist())), "entity", "entities")
            yield f"The records were resolved into {found} {how}."
            state = (
                "had settled" if fit.settled else "had not settled, so that count is provisional"
            )
            yield f"The resolution {state}."
            return
        yield f"The distance of every pair, from 0 to 1, was estimated {how}."
        if meaning := distance_in_words(estimate.settings.kind):
            yield meaning
        error = estimate.variance() ** 0.5
        yield f"The root mean square of the model's standard deviations was {error:.3f}."
        if unrated := int((~estimate.rated).sum()):
            yield f"No {self.answer} involved {unrated:,} of the items."
        if (share := estimate.feature_share) is not None:
            yield (
                f"The model's prior used features of the items, given as {summary['features']}. It "
                f"learnt from the answers how far to trust them, and attributes {share:.0%} of the "
                "distances' variance to them. The estimated distances are therefore not "
                "independent of these features."
            )
        if estimate.r_hat is not None:
            whose = "the mean answer of" if self.kind.rated else "that chance for"
            yield f"A distance is {whose} {_POPULATIONS[estimate.settings.population]}"
            doubt = ", so its chains had not converged" * (not fit.converged)
            yield f"The sampler's R-hat was {estimate.r_hat:.2f}{doubt}."
        if forecast := estimate.forecast:
            error_of = "error" if self.kind.rated else "error in their chances"
            yield (
                f"The last {counted(forecast.answers, self.answer)}, predicted before the model "
                f"saw them, had a root-mean-square {error_of} of {forecast.error**0.5:.3f}, where "
                f"the model expected {forecast.expected**0.5:.3f} including the raters' noise."
            )

    def _at_first(self, setting: str, latest: str) -> tuple[str, str]:
        """Its value when the first answer came, and words for that if later answers had another."""
        first = next((each for each in self.results.amendments if each.setting == setting), None)
        if first is None or first.old is None:
            return latest, ""
        return first.old, " at first" * (first.answers < self.record.collected)

    def _by(self, origin: str, tally: Tally) -> str:
        rater, platform = (
            "simulated rater" if origin == SIMULATED else "rater",
            self.summary["platform"],
        )
        names_raters = self.results.names_raters and (
            origin != EARLIER or self.results.names_earlier
        )
        who = counted(tally.raters, rater) if names_raters else f"unidentified {rater}s"
        if origin == PERSON:
            return f"by {who}{_PLATFORMS.get(platform or '', '')}"
        return f"{'earlier ' * (origin == EARLIER and platform is not None)}by {who}"

    def _tally(self, tally: Tally) -> str:
        who = counted(tally.raters, "rater") if self.results.names_raters else "raters"
        return f"{counted(tally.answers, self.answer)} by {who}"
