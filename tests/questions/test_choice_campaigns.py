"""Choices, and a toy estimator that is one module and one line, in whole campaigns."""

import re

import pandas as pd
import pytest
from scipy.spatial.distance import squareform

from pairgauge import InputError, Study
from pairgauge.campaign.ledger.tables import tasks
from pairgauge.campaign.setup.spec import CampaignSpec
from pairgauge.campaign.views.audit import audit
from pairgauge_tasks.platforms import platform_type
from tests.support.campaigns import Driver, read_rows, true_distances, write_campaign, write_rows
from tests.support.page import hosted, is_thanks

pytestmark = pytest.mark.usefixtures("toys")
NEARER = {"prompt": "Which is nearer to the top one?", "kind": "triplet"}
IDS = [f"p{number}" for number in range(12)]


def test_a_toy_estimator_runs_a_campaign():
    driver = Driver(write_campaign(".", estimator="tally", budget={"answers": 20}))
    driver.finish()
    rated = pd.read_csv(driver.out / "distances.csv").query("answers == 1")
    given = pd.read_csv(driver.out / "answers.csv").merge(rated, on=["a", "b"])
    assert len(given) > 10
    assert given["distance"].to_list() == pytest.approx((given["rating"] / 10 + 0.5) / 2)


def test_simulated_raters_choose_among_three_items_in_the_sandbox():
    truth = pd.DataFrame(squareform(true_distances(12)), IDS, IDS)
    write_rows("truth.csv", [("id", *IDS), *truth.itertuples()])
    crowd = {"truth": "truth.csv", "noise": 0}
    driver = Driver(
        write_campaign(".", question=NEARER, estimator="tally", crowd=crowd, budget={"answers": 40})
    )
    driver.finish()
    assert not audit(driver.context).findings
    given = pd.read_csv(driver.out / "answers.csv")
    assert list(given) == ["worker", "anchor", "chosen", "other", "seconds", "task", "excluded"]
    assert len(given) == 40
    for row in given.itertuples():
        assert truth.at[row.anchor, row.chosen] < truth.at[row.anchor, row.other]
    study = Study(IDS, estimator="tally", kind="triplet")
    study.tell(given)
    estimate = study.estimate()
    assert [IDS[at] for at in estimate.answers.choices[:, 1]] == given["chosen"].to_list()
    written = pd.read_csv(driver.out / "matrix.csv", index_col="id")
    assert written.to_numpy() == pytest.approx(estimate.matrix, abs=1e-6)


def test_a_person_chooses_among_three_items_on_the_page(tmp_path):
    with hosted(
        tmp_path, question=NEARER, estimator="tally", crowd=None, budget={"answers": 20}
    ) as driver:
        rater, chosen = driver.rater(), []
        assert " sets. Each time" in rater.open().text
        for _ in range(2):  # The first task is dealt at random, and the second from the queue.
            html = rater.start().text
            assert "Set 10 of 10" in html
            keys = re.findall(r'name="seconds_([\d_]+)"', html)
            assert rater.submit({f"rating_{key}": "7" for key in keys}).status_code == 400
            assert is_thanks(rater.submit({f"rating_{key}": "2" for key in keys}))
            chosen += [tuple(map(int, key.split("_")[1:])) for key in keys]
            driver.settle()
        driver.finish()
        asked = [key for task in driver.rows(tasks) for key in task.pairs]
    assert sorted([anchor, *sorted(sides)] for anchor, *sides in chosen) == sorted(asked)
    assert {left < right for _, left, right in chosen} == {True, False}
    given = [(r["anchor"], r["chosen"], r["other"]) for r in read_rows(driver.out / "answers.csv")]
    assert sorted(given) == sorted((IDS[a], IDS[right], IDS[left]) for a, left, right in chosen)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"question": NEARER | {"scale": {"min": 0, "max": 1, "high": "similar"}}}, "no scale"),
        ({"question": {"prompt": "?", "scale": None}}, "scale is missing"),
        ({"question": NEARER | {"kind": "nearest"}}, "'triplet' or 'odd-one-out'"),
        ({"ratings": "ratings.csv"}, "need a scale"),
        ({"crowd": {"replay": "ratings.csv"}}, "need a scale"),
        ({"raters": {"select": True}}, "need a scale"),
        ({"raters": {"screening": {"identical_per_task": 1}}}, "need a scale"),
        ({"estimator": "tri-exp"}, "not triplet"),
    ],
)
def test_settings_that_do_not_suit_the_kind_are_refused(settings, message):
    path = write_campaign(
        ".", **{"question": NEARER, "crowd": None, "estimator": "tally", **settings}
    )
    with pytest.raises(InputError, match=message):
        CampaignSpec.read(path, platform_type)
