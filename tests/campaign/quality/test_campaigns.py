import json
import sqlite3
from collections import Counter
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import squareform

from pairgauge import InputError
from pairgauge.campaign.config.raters import Sibling
from pairgauge.campaign.ledger import tables
from pairgauge.campaign.quality import evidence, siblings
from pairgauge.campaign.quality.exclusion import set_excluded
from pairgauge.campaign.records import control
from pairgauge.campaign.setup.enrolment import enrol
from pairgauge.campaign.setup.spec import CampaignSpec
from pairgauge.campaign.study_cache import StudyCache
from pairgauge.campaign.views.export import export
from pairgauge.campaign.views.status import current_summary
from pairgauge_tasks.platforms import platform_type
from tests.support import crowds
from tests.support.campaigns import Driver, read_rows, true_distances, write_campaign, write_rows
from tests.support.command_line import pairgauge
from tests.support.page import PageRater, hosted
from tests.support.prolific import TOKEN, Crowd, FakeProlific

TRUTH = 10 * squareform(true_distances(12))
GOLD = [
    {"a": "p0", "b": "p5", "rating": TRUTH[0, 5]},
    {"a": "p7", "b": "p2", "rating": TRUTH[2, 7]},
]
SCREENING = {"screening": {"gold": GOLD, "identical_per_task": 1, "repeats_per_task": 1}}
PAY = {"per_task": 0.30, "pairs_per_task": 20}
SPAM = {"replay": "ratings.csv", "raters": 10, "spam": 0.3}
QUICK = {"estimator": "tri-exp", "selection": "random"}


def honest(a, b):
    return TRUTH[a, b]


def finished(folder, out=None, **settings):
    driver = Driver(write_campaign(folder, **QUICK | settings), out)
    driver.finish()
    return driver


def rows_of(driver, table):
    with driver.ledger.read() as connection:
        return connection.execute(table.select().filter_by(campaign_id=driver.id)).all()


def notes(driver):
    return " ".join(current_summary(driver.campaign)["attention"])


def test_by_default_nobody_is_checked_or_barred(tmp_path):
    driver = finished(tmp_path, crowd=SPAM)
    assert len(read_rows(driver.out / "answers.csv")) == 100
    assert not any(row.barred for row in evidence.rater_rows(driver.campaign))
    assert not [name for name in read_rows(driver.out / "raters.csv")[0] if "passed" in name]


def test_checks_are_inside_the_page_and_outside_the_estimate(tmp_path):
    driver = finished(tmp_path, raters=SCREENING, crowd={"raters": 6}, budget={"answers": 200})
    for task in rows_of(driver, tables.tasks):
        assert len(task.pairs) == 10
        assert sum(a == b for a, b in task.pairs) == 1
        assert task.pairs[0] == task.pairs[-1]
    assert driver.campaign.peek().places == 20
    answers = read_rows(driver.out / "answers.csv")
    assert all(row["a"] != row["b"] for row in answers)
    assert max(Counter((r["task"], r["a"], r["b"]) for r in answers).values()) == 1
    on_gold = Counter(row["worker"] for row in answers if (row["a"], row["b"]) == ("p0", "p5"))
    assert set(on_gold.values()) == {1}
    raters = read_rows(driver.out / "raters.csv")
    assert sum(int(row["identical_passed"]) for row in raters) == 20
    assert sum(int(row["gold_asked"]) for row in raters) >= 20


def test_screening_on_the_panel_sets_correctness_in_every_process(tmp_path):
    with hosted(tmp_path, raters=SCREENING, **QUICK) as driver:
        careful, careless = (
            driver.rater(rate=honest),
            driver.rater(rate=lambda a, b: 10 - honest(a, b)),
        )
        for _ in range(3):
            assert all([careful.work(), careless.work()])
            assert len(careful.pairs) == 10
            driver.settle()
        live = driver.context.study_cache.study().estimate()
        assert np.array_equal(StudyCache(driver.campaign).study().estimate().matrix, live.matrix)
    assert live.answers.correctness[0] == pytest.approx((9 + 4) / (9 + 5))
    assert live.answers.correctness[1] < 0.75


@pytest.mark.parametrize(
    ("raters", "message"),
    [
        ({"screening": {"identical_per_task": 10}}, "too few ordinary"),
        ({"screening": {"gold": [{"a": "p0", "b": "p111", "rating": 1}]}}, "no item 'p111'"),
        ({"screening": {"gold": [{"a": "p0", "b": "p1", "rating": 11}]}}, "off the scale"),
        ({"screening": {"gold": GOLD * 2}}, "twice"),
        ({"screening": {"golds": []}}, "Did you mean 'gold'"),
        ({"siblings": ["first"]}, "select: true"),
        ({"select": True, "siblings": ["../nowhere"]}, "holds no ledger"),
    ],
)
def test_mistakes_are_refused_before_anything_is_spent(tmp_path, raters, message):
    with pytest.raises(InputError, match=message):
        CampaignSpec.read(write_campaign(tmp_path, raters=raters), platform_type)


def test_exclusion_changes_the_results_and_not_the_pay(tmp_path):
    driver = finished(tmp_path)
    arguments = (tmp_path / "campaign.yaml", "--out", driver.out)
    matrix, payments = ((driver.out / name).read_text() for name in ("matrix.csv", "payments.csv"))

    assert (
        "Did you mean" in pairgauge("exclude", *arguments, "rater-0001", "rater-1", expect=2).errors
    )
    assert driver.campaign.revision == 0
    pairgauge("exclude", *arguments, "rater-0001")
    assert (driver.out / "matrix.csv").read_text() != matrix
    assert (driver.out / "payments.csv").read_text() == payments
    row = next(r for r in read_rows(driver.out / "raters.csv") if r["worker"] == "rater-0001")
    assert (float(row["weight"]), row["reason"]) == (0, "excluded by you")
    assert "excluded by you" in pairgauge("raters", *arguments).output
    assert "Nothing to do" in pairgauge("exclude", *arguments, "rater-0001").output

    pairgauge("restore", *arguments, evidence.rater_rows(driver.campaign)[0].worker)
    assert (driver.out / "matrix.csv").read_text() == matrix
    assert (driver.campaign.revision, driver.campaign.peek().state) == (2, "finished")
    assert {"rater-0001 excluded", "rater-0001 restored"} < {
        c.what for c in rows_of(driver, tables.changes)
    }

    pairgauge(
        "exclude", *arguments, *(row.pseudonym for row in evidence.rater_rows(driver.campaign))
    )
    assert (driver.out / "payments.csv").read_text() == payments


@pytest.fixture(scope="module")
def selective(tmp_path_factory):
    folder = tmp_path_factory.mktemp("selective")
    settings = {"crowd": SPAM, "pay": PAY, "budget": {"answers": 1200}, "tasks_per_round": 10}
    return finished(folder, name="first", raters={"select": True}, **settings)


def spammers(driver):
    rows = read_rows(driver.out / "raters.csv")
    poor = {row["worker"] for row in rows if float(row["agreement"] or 0) < 0.5}
    return [row for row in evidence.rater_rows(driver.campaign) if row.pseudonym in poor]


def test_selection_moves_the_tasks_from_spammers_who_are_still_paid(selective):
    assert [row.barred for row in spammers(selective)] == [True] * 3
    assert sum(row.tasks for row in spammers(selective)) <= 9  # Their share would be 18.
    assert {len(task.pairs) for task in rows_of(selective, tables.tasks)} == {20}
    assert [row["state"] for row in read_rows(selective.out / "payments.csv")] == ["paid"] * 60
    assert sum(int(row["testers_asked"]) for row in read_rows(selective.out / "raters.csv")) > 10
    assert "Selection withholds tasks" in notes(selective)


def test_an_export_notes_the_bars_without_writing_to_the_ledger(selective, tmp_path):
    with selective.campaign.write() as connection:
        connection.execute(tables.rounds.update().values(notes=[]))
    with closing(sqlite3.connect(selective.ledger.file)) as database:
        before = list(database.iterdump())
        export(selective.context, tmp_path)
        assert list(database.iterdump()) == before
    assert "Selection withholds tasks" in (tmp_path / "summary.json").read_text()


@pytest.mark.parametrize("same_ledger", [True, False])
def test_a_sibling_keeps_known_spammers_from_the_first_task(tmp_path, selective, same_ledger):
    sibling = "first" if same_ledger else f"{selective.out}/"
    raters = {"select": True, "siblings": [sibling, "unknown"]}
    path = write_campaign(
        tmp_path, **QUICK, crowd=SPAM, pay=PAY, raters=raters, budget={"answers": 300}
    )
    driver = Driver(path, tmp_path / "out")
    if same_ledger:
        driver.ledger, driver.executor = selective.ledger, selective.executor
        driver.id = enrol(
            driver.ledger, CampaignSpec.read(path, platform_type), tmp_path / "second"
        ).id
        driver.platform.prepare()
        control.begin(driver.campaign)
    driver.step("plan")
    assert "Nothing is learnt from the sibling unknown" in notes(driver)
    driver.finish()
    came = {row.worker for row in evidence.rater_rows(driver.campaign)}
    assert came
    assert not came & {row.worker for row in spammers(selective)}


def test_a_sibling_can_share_only_its_choices(tmp_path, selective):
    raters = {"select": True, "siblings": [{"folder": str(selective.out), "share": "choices"}]}
    settings = {"crowd": SPAM, "pay": PAY, "budget": {"answers": 800}, "tasks_per_round": 10}
    driver = finished(tmp_path, raters=raters, **settings)
    assert {r.worker for r in spammers(driver) if r.barred} == {
        r.worker for r in spammers(selective)
    }
    assert "Nothing is learnt" not in notes(driver)


def test_a_panel_with_only_barred_raters_left_says_so_and_can_take_them_back(tmp_path):
    names = [f"r{number}" for number in range(6)]
    settings = {
        "platform": {"kind": "panel", "invitations": names},
        "pay": PAY,
        "budget": {"answers": 900},
    }
    with hosted(tmp_path, raters={"select": True, "max_tasks": 3}, **settings, **QUICK) as driver:
        *good, bad = (
            PageRater(row["link"], rate=honest) for row in read_rows(driver.out / "invitations.csv")
        )
        bad.rate = lambda a, b: 7
        assert bad.work()
        for rater in good * 3:
            assert rater.work()
            driver.settle()
        assert not bad.work()
        driver.finish()
        assert driver.campaign.peek().stopped_because == "exhausted"
        assert "withholds tasks from 1 of the raters" in notes(driver)

        driver.path.write_text(
            json.dumps(json.loads(driver.path.read_text()) | {"raters": {"max_tasks": 3}})
        )
        control.resume(
            enrol(driver.ledger, CampaignSpec.read(driver.path, platform_type), driver.out)
        )
        driver.settle()
        assert bad.work()


def test_selection_puts_a_careless_rater_in_a_participant_group_on_prolific(tmp_path, monkeypatch):
    monkeypatch.setenv("PROLIFIC_API_TOKEN", TOKEN)
    settings = {"pay": PAY, "budget": {"answers": 300}, "tasks_per_round": 3}
    with (
        FakeProlific() as fake,
        hosted(
            tmp_path, platform=fake.platform(), raters={"select": True}, **settings, **QUICK
        ) as driver,
    ):
        careful, careless = Crowd(fake, rate=honest), Crowd(fake, rate=lambda a, b: 7)
        driver.run_until(lambda: careless.send_one("careless"))
        for name in "abcde" * 2:
            driver.run_until(partial(careful.send_one, name))
        driver.run_until(lambda: any(fake.market.groups.values()) and fake.market.fillable)
        assert list(fake.market.groups.values()) == [{"careless"}]
        assert not careless.send_one("careless")
        assert careful.send_one("a")
        [session] = (s for s in fake.market.sessions.values() if s.participant == "careless")
        driver.run_until(lambda: session.paid == 30)


def test_an_excluded_rater_gets_no_more_tasks_under_selection(tmp_path):
    with hosted(tmp_path, raters={"select": True}, **QUICK) as driver:
        rater = driver.rater()
        assert rater.work()
        driver.settle()
        for excluded in (True, False):
            set_excluded(driver.campaign, ["rater-0001"], excluded)
            driver.settle()
            assert rater.work() != excluded


def test_a_campaign_reports_groups_and_writes_their_matrices(tmp_path):
    rows = [(w, f"p{a}", f"p{b}", 10 * v) for w, a, b, v in crowds.ratings([0] * 10 + [1] * 5)]
    write_rows(tmp_path / "earlier.csv", [("worker", "a", "b", "rating"), *rows])
    driver = finished(
        tmp_path, n_items=crowds.N_ITEMS, ratings="earlier.csv", budget={"answers": 10}
    )
    assert "groups of 10 and 5" in " ".join(
        json.loads((driver.out / "summary.json").read_text())["attention"]
    )
    assert Counter(row["group"] for row in read_rows(driver.out / "raters.csv"))["2"] == 5
    pairgauge("raters", tmp_path / "campaign.yaml", "--out", driver.out, "--groups")
    for number in (0, 1):
        matrix = [
            list(row.values())[1:]
            for row in read_rows(driver.out / f"matrix-group-{number + 1}.csv")
        ]
        distances = squareform(np.array(matrix, dtype=float))
        assert np.corrcoef(distances, crowds.view(number))[0, 1] > 0.8


def test_a_sibling_from_an_older_version_is_read_and_left_as_it_is(tmp_path, monkeypatch):
    dump = Path(__file__).parents[1] / "ledger/ledgers/format-2-memos.sql"
    (file := tmp_path / "old/ledger.sqlite").parent.mkdir()
    with closing(sqlite3.connect(file)) as database:
        database.executescript(dump.read_text(encoding="utf-8"))
    stored, sibling = file.read_bytes(), Sibling(name="first", folder=file.parent, share="choices")
    driver = Driver(write_campaign(tmp_path, platform={"kind": "panel"}, estimator="bl-random"))
    assert siblings.scores(driver.campaign, sibling) == {"RC0E-06E9-A5F0 Ann": 1}
    monkeypatch.delattr(siblings, "without_upgrading")  # It is not copied again while unchanged.
    assert siblings.scores(driver.campaign, sibling) == {"RC0E-06E9-A5F0 Ann": 1}
    assert file.read_bytes() == stored
