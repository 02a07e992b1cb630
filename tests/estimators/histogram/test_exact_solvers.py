import numpy as np
import pytest
from scipy.optimize import linprog, minimize
from scipy.special import xlogy

from pairgauge import Study
from pairgauge.errors import InputError
from pairgauge.estimators.histogram.cells import Cells
from pairgauge.estimators.histogram.estimator import ConflictError
from pairgauge.estimators.histogram.max_entropy import IterativeScaling, LeastSquares
from tests.support.histograms import rated
from tests.support.plain_tri_exp import valid_cells

UNKNOWN = [2, 4, 5]  # il, jl and kl


def example_one(estimator, jk, **settings):
    study = Study(
        "ijkl", high="different", estimator=estimator, buckets=2, correctness=1, **settings
    )
    study.tell([("w", "i", "j", 0.75), ("w", "j", "k", jk), ("w", "i", "k", 0.25)])
    return study


def indicators(n_items, buckets, relaxation=1.0):
    """The paper's matrix A: pairs by buckets by valid cells."""
    return np.eye(buckets)[valid_cells(n_items, buckets, relaxation)].transpose(1, 2, 0)


def scipy_optimum(objective, gradient, n_cells, rows, totals):
    return minimize(
        objective,
        np.full(n_cells, 1 / n_cells),
        jac=gradient,
        method="SLSQP",
        bounds=[(1e-12, 1)] * n_cells,
        constraints={"type": "eq", "fun": lambda w: rows @ w - totals, "jac": lambda w: rows},
        options={"ftol": 1e-14, "maxiter": 1000},
    ).x


@pytest.mark.parametrize(
    ("n_items", "buckets", "count"),
    [(4, 2, 15), (5, 2, 52), (7, 2, 877), (10, 2, 115_975), (4, 4, 648), (5, 4, 28_818)],
)
def test_counts_of_valid_cells(n_items, buckets, count):
    assert len(Cells(n_items, buckets)) == count


def test_scaling_gives_the_papers_example():
    pdfs = example_one("maxent-ips", jk=0.75).estimate().fit.pdfs
    assert pdfs[UNKNOWN] == pytest.approx(np.array([[1 / 3, 2 / 3]] * 3))


def test_least_squares_gives_the_optimum_of_the_papers_example():
    pdfs = example_one("ls-maxent-cg", jk=0.25).estimate().fit.pdfs
    assert pdfs[UNKNOWN, 0] == pytest.approx([0.3754] * 3, abs=5e-5)
    assert pdfs[0].tolist() == [0, 1]


@pytest.mark.parametrize(
    ("n_items", "buckets", "relaxation", "weight"),
    [(4, 2, 1, 0.5), (5, 2, 1, 0.9), (3, 4, 1, 0.1), (3, 4, 1.5, 0.8)],
)
def test_least_squares_agrees_with_scipy(n_items, buckets, relaxation, weight):
    table = indicators(n_items, buckets, relaxation)
    pdfs = np.random.default_rng(n_items).dirichlet(np.ones(buckets), len(table))
    known = np.arange(len(table)) % 3 != 1
    rows, totals = np.vstack(table[known]), pdfs[known].ravel()
    optimum = scipy_optimum(
        lambda w: weight * ((rows @ w - totals) ** 2).sum() + (1 - weight) * xlogy(w, w).sum(),
        lambda w: 2 * weight * (rows @ w - totals) @ rows + (1 - weight) * (np.log(w) + 1),
        table.shape[2],
        np.ones((1, table.shape[2])),
        1,
    )
    estimated = LeastSquares(Cells(n_items, buckets, relaxation), weight).estimate(pdfs, known)
    assert estimated[~known] == pytest.approx(table[~known] @ optimum, abs=1e-5)


@pytest.mark.parametrize(("n_items", "buckets"), [(4, 2), (5, 2), (3, 4)])
def test_scaling_agrees_with_scipy(n_items, buckets):
    table = indicators(n_items, buckets)
    n_cells = table.shape[2]
    pdfs = table @ np.random.default_rng(n_items).dirichlet(np.full(n_cells, 0.5))
    known = np.arange(len(table)) % 3 != 1
    rows = np.vstack([*table[known, 1:], np.ones(n_cells)])
    totals = np.append(pdfs[known, 1:], 1)
    optimum = scipy_optimum(
        lambda w: xlogy(w, w).sum(), lambda w: np.log(w) + 1, n_cells, rows, totals
    )
    matched = IterativeScaling(LeastSquares(Cells(n_items, buckets), 0.5)).match(pdfs, known)
    assert matched == pytest.approx(table @ optimum, abs=1e-5)


@pytest.mark.parametrize(("n_items", "buckets"), [(5, 2), (4, 3), (4, 4)])
def test_scaling_finds_a_conflict_exactly_when_a_linear_program_does(n_items, buckets):
    table = indicators(n_items, buckets)
    scaling = IterativeScaling(LeastSquares(Cells(n_items, buckets), 0.5))
    rng = np.random.default_rng(0)
    verdicts = []
    for _ in range(40):
        pdfs = rated(rng.random(len(table)), buckets, rng.choice([1, 0.8, 0.75, 2 / 3, 0.6, 0.5]))
        known = (rng.random(len(table)) < 0.7) | (np.arange(len(table)) == 0)
        program = linprog(
            np.zeros(table.shape[2]), A_eq=np.vstack(table[known]), b_eq=pdfs[known].ravel()
        )
        assert (scaling.match(pdfs, known) is not None) == program.success
        verdicts.append(program.success)
    assert any(verdicts)
    assert not all(verdicts)


def test_a_weight_near_one_splits_a_conflict_evenly():
    pdfs = example_one("ls-maxent-cg", 0.25, least_squares_weight=0.9999).estimate().fit.pdfs
    # A third each for ijk, ik|j and jk|i, with l in any block or alone.
    assert pdfs[UNKNOWN, 0] == pytest.approx([7 / 18] * 3, abs=1e-3)


def test_a_conflict_names_its_triangle():
    with pytest.raises(ConflictError, match=r"conflict.*triangle 'i', 'j', 'k'.*ls-maxent-cg"):
        example_one("maxent-ips", jk=0.25).estimate()


def test_a_conflict_around_a_longer_cycle_names_its_items():
    study = Study("abcde", high="different", estimator="maxent-ips", buckets=2, correctness=1)
    study.tell([("w", *pair, 0) for pair in ("ab", "bd", "de")] + [("w", "a", "e", 1)])
    with pytest.raises(ConflictError, match="among 'a', 'b', 'd', 'e',"):
        study.estimate()


def test_a_tolerated_conflict_gives_the_least_squares_fit_and_goes_on():
    study = example_one("maxent-ips", jk=0.25, tolerate_conflicts=True)
    fit = study.estimate().fit
    assert fit.pdfs == pytest.approx(example_one("ls-maxent-cg", jk=0.25).estimate().fit.pdfs)
    assert "'i', 'j', 'k'" in fit.notes[0]
    assert set(study.ask(3)) == {("i", "l"), ("j", "l"), ("k", "l")}


@pytest.mark.parametrize("over", ["mean", "max"])
@pytest.mark.parametrize("estimator", ["ls-maxent-cg", "maxent-ips"])
def test_the_next_question_in_the_papers_example(estimator, over):
    assert example_one(estimator, jk=0.75, over=over).ask(1) == [("i", "l")]


@pytest.mark.parametrize("estimator", ["ls-maxent-cg", "maxent-ips"])
@pytest.mark.parametrize(("most", "buckets"), [(11, 2), (6, 4), (3, 64)])
def test_size_limits(estimator, most, buckets):
    Study(range(most), high="different", estimator=estimator, buckets=buckets)
    for n_items in (most + 1, 10_000):
        with pytest.raises(InputError, match="'tri-exp'"):
            Study(range(n_items), high="different", estimator=estimator, buckets=buckets)
