import json
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from pairgauge.campaign.records import queue
from pairgauge.campaign.steps import executor
from pairgauge_workers.commands.common import find_campaign, open_campaign
from tests.support.campaigns import Driver, read_rows, true_distances, write_campaign, write_rows
from tests.support.command_line import Process, heed_ctrl_c, pairgauge
from tests.support.sandbox import check_books, read_books
from tests.support.services import free_port, wait_until

OUT = Path("runs/points")
each_mode = pytest.mark.parametrize("mode", ["online", "offline", "hybrid"])


def run(**settings):
    path = write_campaign(".", **settings)
    pairgauge("run", path)
    check_books(open_campaign(path, None))
    return json.loads((OUT / "summary.json").read_text())


def real_error(n_items=12):
    distances = np.array([float(row["distance"]) for row in read_rows(OUT / "distances.csv")])
    return np.sqrt(np.mean((distances - true_distances(n_items)) ** 2))


@each_mode
def test_a_campaign_stops_when_one_more_task_is_unaffordable(mode):
    summary = run(mode=mode, estimator="tri-exp", budget={"money": 3.00})
    assert (summary["state"], summary["stopped_because"]) == ("finished", "budget")
    assert (summary["spent"], summary["reserved"], summary["answers"]) == ("2.88", "0.00", 80)


def test_a_campaign_stops_on_its_answers():
    summary = run(estimator="tri-exp", budget={"money": 50, "answers": 125})
    assert (summary["stopped_because"], summary["answers"]) == ("budget", 120)


@pytest.mark.parametrize(
    ("mode", "estimator", "variance"),
    [("hybrid", "latent", 0.004), ("online", "tri-exp", 0.03), ("offline", "tri-exp", 0.03)],
)
def test_a_campaign_stops_early_on_a_target_that_it_has_really_met(mode, estimator, variance):
    summary = run(
        mode=mode, estimator=estimator, budget={"answers": 2000}, target={"variance": variance}
    )
    assert summary["stopped_because"] == "target"
    assert summary["answers"] < 1000
    assert real_error() <= 1.15 * variance**0.5


def test_a_campaign_stops_on_its_raters():
    summary = run(estimator="tri-exp", budget={"raters": 4, "answers": 1000})
    assert (summary["stopped_because"], summary["raters"]) == ("budget", 4)


def test_each_pair_of_a_task_goes_to_that_many_different_raters():
    run(estimator="tri-exp", raters_per_pair=3, budget={"answers": 120})
    raters = {}
    for row in read_rows(OUT / "answers.csv"):
        raters.setdefault((row["a"], row["b"], row["task"]), set()).add(row["worker"])
    assert Counter(map(len, raters.values())) == {3: 40}


@pytest.mark.parametrize(
    ("estimator", "mode", "n_items", "raters_per_pair"),
    [("latent", "hybrid", 3, 1), ("tri-exp", "offline", 4, 3)],
)
def test_fewer_pairs_than_a_task_holds_are_no_obstacle(estimator, mode, n_items, raters_per_pair):
    summary = run(
        n_items=n_items,
        estimator=estimator,
        mode=mode,
        raters_per_pair=raters_per_pair,
        pay={"per_task": 0.30, "pairs_per_task": 20},
        budget={"answers": 120},
    )
    assert (summary["stopped_because"], summary["answers"]) == ("budget", 120)


def test_pay_does_not_wait_for_polling_that_is_always_due(monkeypatch):
    """As it is when open tasks are many and the platform's rate limit is low."""
    collect, looks = executor.STEPS["collect"], []

    def endless(context, lease):
        looks.append(context.campaign.peek().spent)
        if len(looks) == 3:
            raise KeyboardInterrupt
        with lease.write() as connection:
            queue.wake(connection, context.campaign, "collect", lease.subjects)
        collect(context, lease)

    monkeypatch.setitem(executor.STEPS, "collect", endless)
    pairgauge("run", write_campaign(".", estimator="tri-exp"), expect=1)
    assert looks[-1] > 0


def test_online_keeps_one_task_in_flight():
    driver = Driver(write_campaign(".", mode="online", estimator="tri-exp"))
    in_flight = set()

    def has_stopped():
        row = driver.campaign.peek()
        in_flight.add(row.places - row.answers // 10)
        return row.state != "running"

    driver.run_until(has_stopped)
    assert in_flight == {0, 1}


def test_an_offline_plan_does_not_depend_on_the_answers():
    def asked(folder, **crowd):
        crowd = {"replay": "ratings.csv", **crowd}
        driver = Driver(write_campaign(folder, mode="offline", estimator="tri-exp", crowd=crowd))
        driver.finish()
        return sorted(
            (row["task"], row["a"], row["b"]) for row in read_rows(driver.out / "answers.csv")
        )

    assert asked("clean") == asked("noisy", noise=0.5)


def test_the_result_files_keep_the_contract_and_a_seed_repeats_them():
    summary = run(pay={"per_task": 0.30, "pairs_per_task": 10, "bonus": 0.10})
    for name, columns in {
        "distances": "a,b,distance,sd,low,high,answers\n",
        "pdfs": "a,b,known,p1,p2,p3,p4\n",
        "answers": "worker,a,b,rating,",
        "raters": "worker,answers,weight,",
    }.items():
        assert (OUT / f"{name}.csv").read_text().startswith(columns)
    assert len(read_rows(OUT / "distances.csv")) == 66
    payments = Counter((p["amount"], p["fee"], p["state"]) for p in read_rows(OUT / "payments.csv"))
    assert payments == {("0.30", "0.06", "paid"): 10, ("0.10", "0.02", "paid"): 10}
    status = json.loads(pairgauge("status", "campaign.yaml", "--json").output)
    assert status.pop("results")["is_current"]
    assert status == summary | {"join_url": None}
    assert summary["forecast_error"] > 0

    platform_id = read_rows(OUT / "payments.csv")[0]["worker"]
    showing = [file.name for file in OUT.glob("*.*") if platform_id.encode() in file.read_bytes()]
    assert [name for name in showing if not name.startswith("ledger")] == ["payments.csv"]

    pairgauge("run", "campaign.yaml", "--out", "again")
    assert Path("again/matrix.csv").read_text() == (OUT / "matrix.csv").read_text()
    pairgauge(
        "estimate", OUT / "answers.csv", "--scale", 0, 10, "--high", "different", "--out", "e"
    )
    assert len(read_rows("e/answers.csv")) == 100


def test_running_a_finished_campaign_again_spends_nothing():
    assert run(estimator="tri-exp") == run(estimator="tri-exp")


def test_a_campaign_starts_from_ratings_that_the_user_has():
    summary = run(estimator="tri-exp", ratings="ratings.csv", budget={"answers": 20})
    assert (summary["answers"], summary["spent"]) == (6 * 66 + 20, "0.72")


def test_conflicting_answers_strand_no_paid_work():
    path = write_campaign(".", n_items=3, estimator="maxent-ips", correctness=1, buckets=2)
    far = [("w", "p0", "p1", 9), ("w", "p1", "p2", 1), ("w", "p0", "p2", 1)]
    write_rows("ratings.csv", [("worker", "a", "b", "rating"), *far])
    assert "conflict" in pairgauge("run", path).output
    assert len(check_books(open_campaign(path, None)).assignments) == 10


def test_ctrl_c_and_the_same_command_resume_and_a_second_run_is_turned_away():
    crowd = {"replay": "ratings.csv", "delay_seconds": 0.2}
    path = write_campaign(
        ".", mode="online", estimator="tri-exp", crowd=crowd, budget={"answers": 300}
    )
    with Process("run", path, log="run.log", preexec_fn=heed_ctrl_c) as first:
        wait_until(lambda: "round 1:" in first.output)
        assert "Another `pairgauge run`" in pairgauge("run", path, expect=1).errors
        assert first.interrupt() == 1
    assert "the same command resumes" in first.output
    assert "Traceback" not in first.output
    assert open_campaign(path, None).peek().answers < 300
    pairgauge("run", write_campaign(".", estimator="tri-exp", budget={"answers": 300}))
    assert len(check_books(open_campaign(path, None)).hits) == 30


@pytest.mark.parametrize("command", ["check", "run", "launch"])
@pytest.mark.parametrize(
    ("settings", "ids", "message"),
    [
        ({"moed": "online"}, None, "Did you mean 'mode'"),
        ({"items": "gone.csv"}, None, "gone.csv"),
        ({"crowd": {"replay": "gone.csv"}}, None, "gone.csv"),
        ({}, ["p0", "p1", "p2", "p1"], "line 5"),
        ({}, ["p0", "p1"], "items.csv"),
        ({"budget": {"money": 0.35}}, None, "one task costs 0.36"),
        ({"budget": {"answers": 9}}, None, "one task brings 10"),
        ({"estimator": "maxent-ips"}, None, "tri-exp"),
    ],
)
def test_bad_input_gives_one_message_and_status_2_before_anything_starts(
    command, settings, ids, message
):
    path = write_campaign(".", **settings)
    if ids:
        write_rows("items.csv", [["id"], *([item] for item in ids)])
    errors = pairgauge(command, path, expect=2).errors
    assert message in errors
    assert len(errors.splitlines()) == 1
    assert not Path("runs").exists()


def test_check_shows_the_most_that_it_can_cost_and_a_forecast():
    output = pairgauge("check", write_campaign(".", budget={"money": 10})).output
    assert "The most it can cost is $9.72, for 270 answers" in output
    assert "RMSE" in output
    assert not Path("runs").exists()


def test_real_money_needs_a_yes():
    path = write_campaign(".", platform={"kind": "panel"})
    assert "nothing was spent" in pairgauge("launch", path, expect=2).errors
    pairgauge("launch", path, typed="no\n", expect=2)
    assert find_campaign("points", OUT) is None
    assert "Spend up to $3.00 of real money?" in pairgauge("launch", path, typed="y\n").output


def test_an_unreachable_platform_is_named_and_nothing_is_reserved():
    path = write_campaign(
        ".", platform={"kind": "mturk", "endpoint": f"http://127.0.0.1:{free_port()}"}
    )
    assert "127.0.0.1" in pairgauge("run", path, expect=1).errors
    assert open_campaign(path, None).peek().reserved == 0


def test_a_rehearsal_uses_simulated_raters_in_a_folder_of_its_own():
    for answers in (30, 50):
        settings = {"estimator": "tri-exp", "crowd": None, "budget": {"answers": answers}}
        pairgauge("run", write_campaign(".", platform={"kind": "panel"}, **settings), "--rehearse")
        assert len(read_books("runs/points-rehearsal/sandbox").assignments) == answers / 10
    assert not OUT.exists()
