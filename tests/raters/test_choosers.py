"""Agreement, copies, groups and selection, when the answers are choices."""

import numpy as np
import pytest

from pairgauge import Study
from pairgauge.raters.agreement import agreement, answer_scores
from pairgauge.raters.by_rater import means
from pairgauge.raters.copies import copied
from pairgauge.raters.groups import find_groups
from pairgauge.raters.profile import profile
from pairgauge.raters.selection import RaterEvidence, whom_to_bar
from tests.support.choices import CHOICE_KINDS, as_answers, crowd, triples

pytestmark = pytest.mark.parametrize("kind", CHOICE_KINDS)
N = 24
ONE, OTHER = np.random.default_rng(1).normal(size=(2, N, 3))
SINCERE, GUESSER, CONTRARY = (ONE, 0.3), (ONE, 1e6), (ONE, -0.3)


def test_agreement_tells_the_sincere_from_guessers_and_the_contrary(kind):
    answers = as_answers(kind, N, crowd(kind, [SINCERE] * 10 + [GUESSER, CONTRARY], 300))
    found = agreement(answers, None)
    assert found[:10].min() > 0.4
    assert abs(found[10]) < 0.2
    assert found[11] < -0.2
    assert means(answers.rater, answer_scores(answers, None), 12) == pytest.approx((1 + found) / 2)
    assert (profile(answers, None)["reason"] != "").tolist() == [False] * 10 + [True] * 2


def test_nobody_is_confirmed_by_their_own_choices(kind):
    found = agreement(as_answers(kind, N, crowd(kind, [GUESSER] * 20, 20)), None)
    assert abs(found.mean()) < 0.12
    assert np.isnan(agreement(as_answers(kind, N, crowd(kind, [SINCERE], 50)), None)).all()


def test_a_copier_is_found_and_raters_of_the_same_easy_questions_are_not(kind):
    shown = [triples(N, 120, np.random.default_rng(0))] * 6
    easy = crowd(kind, [(ONE, 0.001)] * 2 + [SINCERE] * 4, 0, shown=[shown[0][:40]] * 6)
    assert not copied(as_answers(kind, N, easy)).any()
    rows = crowd(kind, [(ONE, 0.5)] * 6, 0, shown=shown)
    for name in ("copier", "w0"):
        again = [(name, *row[1:]) for row in rows[:120]]
        found = copied(as_answers(kind, N, rows + again))
        assert not found[:720].any()
        assert found[720:].mean() > 0.95


def test_one_view_makes_no_groups(kind):
    mixed = [(ONE, 0.1), (ONE, 1.5)] * 8 + [GUESSER, CONTRARY] * 4
    assert not find_groups(as_answers(kind, N, crowd(kind, mixed, 80))).any()
    rng = np.random.default_rng(0)
    lists = [triples(N, 50, rng), triples(N, 50, rng)] * 10
    halves = [triples(N // 2, 50, rng) + N // 2 * (at % 2) for at in range(20)]
    for shown in (lists, halves):
        assert not find_groups(as_answers(kind, N, crowd(kind, [SINCERE] * 20, 0, 0, shown))).any()


def test_a_minority_gets_an_estimate_and_only_a_guesser_is_barred(kind, toys):
    study = Study(range(N), kind=kind, estimator="tally")
    study.tell(crowd(kind, [SINCERE] * 14 + [(OTHER, 0.3)] * 6 + [GUESSER], 150))
    larger, smaller = study.groups()
    assert smaller.workers == [f"w{at}" for at in range(14, 20)]
    assert (len(larger.workers), len(smaller.answers.choices)) == (14, 6 * 150)
    found = study.estimate()
    evidence = RaterEvidence(found.answers, found.fit, found.workers, 30, [], "simple", {})
    assert whom_to_bar(evidence) == {"w20"}
