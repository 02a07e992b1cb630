"""Campaigns of choices: their settings, their checks and their simulated raters."""

import re
from collections import Counter
from itertools import permutations
from random import Random

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import squareform

from pairgauge import InputError
from pairgauge.campaign.ledger.tables import tasks
from pairgauge.campaign.platform import Reply
from pairgauge.campaign.setup.error_forecast import likely_error
from pairgauge.campaign.setup.spec import CampaignSpec
from pairgauge.campaign.views.audit import audit
from pairgauge.questions import KINDS
from pairgauge.questions.chances import implied_distances, simulated_choices
from pairgauge_tasks.crowd.raters import SimulatedRaters
from pairgauge_tasks.crowd.reading import read_beliefs
from pairgauge_tasks.page.hit import Shown
from pairgauge_tasks.platforms import platform_type
from tests.support.campaigns import Driver, true_distances, write_campaign, write_rows
from tests.support.page import hosted, is_thanks

pytestmark = pytest.mark.usefixtures("toys")
IDS = [f"p{number}" for number in range(6)]
TRUTH = squareform(true_distances(6))
TRIPLET = {"prompt": "Which?", "kind": "triplet"}


@pytest.fixture(params=["triplet", "odd-one-out"])
def name(request):
    return request.param


@pytest.fixture
def kind(name):
    return KINDS[name]()


@pytest.fixture
def settings(name):
    for file, square in (("truth.csv", TRUTH), ("other.csv", TRUTH[::-1, ::-1])):
        pd.DataFrame(square, IDS, IDS).to_csv(file, index_label="id")
    return {"n_items": 6, "question": TRIPLET | {"kind": name}, "estimator": "tally"}


def every_key(kind):
    return sorted(set(map(kind.key, permutations(range(6), 3))))


def crowd_of(settings, **crowd):
    spec = CampaignSpec.read(write_campaign(".", crowd=crowd, **settings), platform_type)
    config = spec.config
    raters = SimulatedRaters(config.crowd, read_beliefs(config, IDS), config.kind, config.seed)
    return raters, " ".join(spec.terms.notes)


def answers_of(raters, rater, keys):
    page = Shown(keys, dict(enumerate(IDS)), raters.kind.scale)
    return [one for one in raters.answer(rater, page, Random(rater)) if isinstance(one, Reply)]


def as_defined(kind, rows):
    """Each pair's distance, counted from answers to every question."""
    far, offered = np.zeros((2, 6, 6))
    for first, second, third in rows:
        if kind.anchors:
            outcomes = [(first, second, 0), (first, third, 1)]
        else:
            outcomes = [(first, second, 1), (first, third, 1), (second, third, 0)]
        for a, b, is_far in outcomes:
            far[[a, b], [b, a]] += is_far
            offered[[a, b], [b, a]] += 1
    return squareform(far, checks=False) / squareform(offered, checks=False)


def test_a_crowds_truth_is_the_share_of_its_answers(settings, kind):
    raters, _ = crowd_of(settings, truth="truth.csv", groups=["other.csv"], noise=0.1, bias=0.2)
    rows = [one.items for rater in range(200) for one in answers_of(raters, rater, every_key(kind))]
    assert squareform(raters.true_distances()) == pytest.approx(as_defined(kind, rows), abs=0.04)


@pytest.mark.parametrize(("square", "noise"), [(TRUTH, 0), (TRUTH, 0.3), (TRUTH.round(), 0.01)])
def test_implied_distances_are_the_shares_of_simulated_choices(kind, square, noise):
    keys, rng = np.array(every_key(kind) * 200), np.random.default_rng(0)
    counted = as_defined(kind, simulated_choices(kind, square, noise, keys, rng))
    assert implied_distances(kind, square, noise, np.arange(15)) == pytest.approx(counted, abs=0.04)


def test_careless_raters_choose_at_random_by_place_or_back_to_front(settings, kind):
    raters, _ = crowd_of(settings, truth="truth.csv", noise=0, spam=1)
    random, constant, backwards = (answers_of(raters, n, every_key(kind)) for n in range(3))
    places = [
        {one.trace.shown.index(one.items[kind.anchors]) for one in replies}
        for replies in (random, constant)
    ]
    assert list(map(len, places)) == [len(kind.options), 1]
    for reply in backwards:
        apart = [TRUTH[*np.take(one, kind.closest)] for one in kind.answers(reply.items)]
        assert apart[0] == max(apart)


def test_a_replay_gives_each_persons_choices_and_skips_the_rest(settings, kind):
    keys = [key for key in every_key(kind) if key != (0, 1, 2)]
    recorded = [[kind.answers(key)[rater] for key in keys] for rater in range(2)]
    rows = [(f"w{n}", *np.take(IDS, items)) for n in range(2) for items in recorded[n]]
    write_rows("choices.csv", [kind.columns(), *rows])
    raters, notes = crowd_of(settings, replay="choices.csv")
    for rater in range(4):
        given = [one.items[kind.anchors] for one in answers_of(raters, rater, every_key(kind))]
        assert given == [items[kind.anchors] for items in recorded[rater % 2]]
    assert f"no answer to 1 of the {kind.count(6)} sets" in notes


def test_questions_that_need_a_gap_in_the_truth_are_counted(settings, kind):
    gappy = TRUTH.copy()
    gappy[[0, 1, 0, 2], [1, 0, 2, 0]] = np.nan
    pd.DataFrame(gappy, IDS, IDS).to_csv("truth.csv", index_label="id")
    raters, notes = crowd_of(settings, truth="truth.csv")
    skipped = kind.count(6) - len(answers_of(raters, 0, every_key(kind)))
    assert f"no answer to {skipped} of" in notes


def test_a_screened_campaign_runs_in_the_sandbox(settings, kind):
    [right] = simulated_choices(kind, TRUTH, 0, np.array([[0, 1, 2]]), np.random.default_rng())
    gold = [dict(zip(kind.item_columns, (IDS[at] for at in right), strict=True))]
    screening = {"gold": gold, "identical_per_task": 1, "repeats_per_task": 1}
    write_rows("earlier.csv", [kind.columns(), ("ann", "p5", "p3", "p4")])
    path = write_campaign(
        ".",
        ratings="earlier.csv",
        crowd={"truth": "truth.csv", "noise": 0, "spam": 0.5, "raters": 6},
        raters={"screening": screening, "select": True},
        budget={"answers": 120},
        **settings,
    )
    driver = Driver(path)
    driver.finish()
    assert not audit(driver.context).findings
    given = pd.read_csv(driver.out / "answers.csv")
    assert list(given) == [*kind.columns(), "seconds", "task", "excluded", "is_simulated"]
    assert given.loc[0, list(kind.item_columns)].to_list() == ["p5", "p3", "p4"]
    assert (given[list(kind.item_columns)].nunique(axis=1) == 3).all()
    trials = pd.read_csv(driver.out / "trials.csv")
    payments = pd.read_csv(driver.out / "payments.csv").drop_duplicates("rater").set_index("rater")
    number = trials["worker"].map(payments["worker"]).str[-5:].astype(int) - 1
    passed = trials.dropna(subset="passed").groupby([number % 2 == 1, "role"])["passed"].mean()
    assert passed[True].to_dict() == {"gold": 1, "identical": 1, "repeat": 1}
    assert passed[False].max() < 1
    assert Counter(trials["role"])["identical"] == 12


def test_the_forecast_of_choices_falls_with_the_budget():
    poor, rich = (likely_error(6, answers, "latent", 0, kind="triplet") for answers in (10, 300))
    assert 0 < rich.low < rich.high < poor.high
    assert rich.low < poor.low


def test_a_person_chooses_among_three_items_on_the_page(tmp_path):
    settings = {"question": TRIPLET, "estimator": "tally", "crowd": None, "budget": {"answers": 20}}
    with hosted(tmp_path, **settings) as driver:
        rater, chosen = driver.rater(), []
        assert " sets. Each time" in rater.open().text
        for _ in range(2):  # The first task is dealt at random, and the second from the queue.
            html = rater.start().text
            assert "Set 10 of 10" in html
            keys = re.findall(r'name="seconds_([\d_]+)"', html)
            assert rater.submit({f"rating_{key}": "3" for key in keys}).status_code == 400
            assert rater.submit({f"rating_{keys[0]}": "2"}).text.count(" checked>") == 1
            assert is_thanks(rater.submit({f"rating_{key}": "2" for key in keys}))
            chosen += [tuple(map(int, key.split("_")[1:])) for key in keys]
            driver.settle()
        driver.finish()
        asked = [key for task in driver.rows(tasks) for key in task.pairs]
        given = [(r["anchor"], r["chosen"], r["other"]) for r in driver.exported("answers.csv")]
    assert sorted([anchor, *sorted(sides)] for anchor, *sides in chosen) == sorted(asked)
    assert {left < right for _, left, right in chosen} == {True, False}
    assert sorted(given) == sorted((f"p{a}", f"p{right}", f"p{left}") for a, left, right in chosen)


def gold(*ids):
    listed = [dict(zip(("anchor", "chosen", "other"), each, strict=False)) for each in ids]
    return {"raters": {"screening": {"gold": listed}}}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"question": TRIPLET | {"scale": {"min": 0, "max": 1}}}, "no scale. Remove scale"),
        ({"question": TRIPLET | {"high": "similar"}}, "no scale. Remove high"),
        ({"question": TRIPLET | {"widget": "slider"}}, "no scale. Remove widget"),
        ({"question": {"prompt": "?", "scale": None}}, "scale is missing"),
        ({"question": TRIPLET | {"kind": "triplets"}}, "'triplet' or 'odd-one-out'"),
        ({"estimator": "tri-exp"}, "not triplet"),
        ({"estimator": "tri-exp-er"}, "not triplet"),
        ({"crowd": {"groups": ["other.csv"]}}, "groups needs truth"),
        (gold(["p0", "p1"]), "give the keys anchor, chosen, other"),
        (gold(["p0", "p1", "p0"]), "two items are the same"),
        (gold(["p0", "p1", "p2"], ["p0", "p2", "p1"]), "same set twice"),
    ],
)
def test_settings_that_do_not_suit_the_kind_are_refused(changes, message):
    usual = {"question": TRIPLET, "crowd": None, "estimator": "tally"}
    with pytest.raises(InputError, match=message):
        CampaignSpec.read(write_campaign(".", **usual | changes), platform_type)
