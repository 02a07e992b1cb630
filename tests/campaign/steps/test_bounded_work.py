"""Plans and answers are handled a piece at a time, and read no more often than they must be."""

from collections import Counter

import numpy as np
import pytest
from sqlalchemy import Engine, event

from pairgauge import read_results
from pairgauge.campaign import study_cache
from pairgauge.campaign.ledger.tables import questions
from pairgauge.campaign.steps import plan
from pairgauge.campaign.steps.executor import Executor
from pairgauge.campaign.views import frames
from pairgauge.campaign.views.export import export
from pairgauge_tasks.platforms import platform_type
from tests.support.campaigns import Driver, read_rows, write_campaign


def _offline(folder, noise):
    """A finished campaign, and the most questions that were ever queued."""
    crowd = {"replay": "ratings.csv", "noise": noise}
    settings = {"mode": "offline", "estimator": "tri-exp", "tasks_per_round": 1, "crowd": crowd}
    driver, queued = Driver(write_campaign(folder, budget={"answers": 60}, **settings)), []

    def is_finished():
        with driver.ledger.read() as connection:
            queued.append(driver.campaign.count(connection, questions))
        return driver.campaign.peek().state == "finished"

    driver.run_until(is_finished)
    return driver, max(queued)


def _asked(driver):
    rows = read_rows(driver.out / "answers.csv")
    return Counter(frozenset((row["a"], row["b"])) for row in rows)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(plan, "PLANNED_AT_ONCE", 20)
        monkeypatch.setattr("pairgauge.results.report.page.render", lambda *_: {})
        yield [_offline(tmp_path_factory.mktemp("offline"), noise) for noise in (0, 0.5)]


def test_an_offline_plan_in_slices_repeats_nothing_and_ignores_the_answers(finished):
    (clean, most_queued), (noisy, _) = finished
    assert most_queued <= 20
    assert len(_asked(clean)) == 60
    assert _asked(clean) == _asked(noisy)


def test_an_export_reads_the_answers_once(finished, tmp_path, monkeypatch):
    driver, statements = finished[0][0], []
    for module in (study_cache, frames):
        monkeypatch.setattr(module, "TOLD_AT_ONCE", 7)

    def note(_connection, _cursor, statement, *_):
        statements.append(statement)

    event.listen(Engine, "before_cursor_execute", note)
    try:
        export(Executor(driver.ledger, platform_type).context(driver.id), tmp_path)
    finally:
        event.remove(Engine, "before_cursor_execute", note)
    assert sum("answers.rating" in statement for statement in statements) == 1
    assert np.array_equal(read_results(tmp_path).matrix, read_results(driver.out).matrix)
