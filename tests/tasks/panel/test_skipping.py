"""A campaign whose media does not load must not spend its budget on skips."""

from pairgauge.campaign.platform import Reply
from pairgauge.campaign.records import control
from pairgauge.campaign.views.status import current_summary
from pairgauge.questions.rating import RatingKind
from pairgauge_tasks.page.form import to_fields
from tests.support.campaigns import write_rows
from tests.support.page import hosted, is_thanks


def test_three_tasks_in_a_row_that_are_mostly_skipped_pause_the_campaign(tmp_path):
    rows = [(f"p{n}", f"http://127.0.0.1:9/{n}.png") for n in range(8)]
    write_rows(tmp_path / "links.csv", [("id", "image"), *rows])

    def state_after(skipped):
        rater = driver.rater()
        rater.start()
        replies = [Reply(pair, 5) for pair in rater.pairs[skipped:]]
        assert is_thanks(rater.submit(to_fields(RatingKind(), replies, rater.pairs[:skipped])))
        driver.step("collect")
        return driver.campaign.peek().state

    with hosted(tmp_path, items="links.csv", crowd=None, estimator="tri-exp") as driver:
        assert [state_after(n) for n in (10, 10, 5, 10, 6, 10)] == ["running"] * 5 + ["paused"]
        assert "skipped most of 3 tasks" in current_summary(driver.campaign)["attention"][0]
        assert "paused" in driver.rater().start().text
        control.resume(driver.campaign)
        assert state_after(0) == "running"
