"""The client against our sandbox, one call at a time and through whole campaigns."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from pairgauge.campaign.ledger.platforms import mturk_state
from pairgauge.campaign.ledger.tables import payments
from pairgauge.campaign.platform import DeclinedError, Payment
from pairgauge.campaign.reconciliation import reconcile
from pairgauge.campaign.records import control
from pairgauge_tasks.sandbox import server
from pairgauge_tasks.sandbox.platform import Sandbox
from tests.support.campaigns import Driver, write_campaign, write_rows
from tests.support.sandbox import a_task, check_books, outside, posted, read_books, rows, start


@pytest.fixture
def calls(monkeypatch):
    """The operations that reach any sandbox, each with the time of its arrival."""
    seen, dispatch = [], server.dispatch

    def watched(state, target, *rest):
        seen.append((target.partition(".")[2], time.monotonic()))
        return dispatch(state, target, *rest)

    monkeypatch.setattr(server, "dispatch", watched)
    return seen


def payment(work, kind="reward", token="token"):
    return Payment(token, kind, 30, work.worker, work.external_id, "Thanks \N{GRINNING FACE}")


def test_a_task_takes_three_calls(tmp_path, calls):
    driver = start(tmp_path)
    driver.finish()
    each_task = ["CreateHITWithHITType", "ListAssignmentsForHIT", "ApproveAssignment"]
    expected = ["GetAccountBalance", "CreateHITType", *each_task * 5]
    assert sorted(name for name, _ in calls) == sorted(expected)
    assert check_books(driver.campaign).spent == 5 * 36


def test_ten_raters_to_a_pair_share_one_hit_at_the_higher_fee(tmp_path):
    wanted = {"masters": True, "locales": ["DE"], "custom": [{"id": "ELSEWHERE"}]}
    platform = {"kind": "sandbox", "qualifications": wanted}
    driver = start(tmp_path, raters_per_pair=10, budget={"money": 9}, platform=platform)
    driver.finish()
    books = check_books(driver.campaign)
    assert ([hit["MaxAssignments"] for hit in books.hits], books.spent) == ([10, 10], 20 * 44)


def test_full_and_overflowing_pages_are_read_to_the_end(tmp_path):
    driver = start(tmp_path)
    assert driver.platform.books() == []
    for number, places in enumerate([100, 101], 1):
        progress = driver.platform.collect(posted(driver, number, places))
        assert len({work.worker for work in progress.submissions}) == places
        assert progress.finished
    for number in range(3, 102):
        posted(driver, number)
    assert [listing.task.number for listing in driver.platform.books()] == list(range(1, 102))


def test_a_repeated_post_gives_the_pairs_that_raters_really_see(tmp_path):
    driver = start(tmp_path)
    task = posted(driver)
    for unsure_since in (None, 0.0):
        again = driver.platform.post(a_task(driver, pairs=[(4, 5)], unsure_since=unsure_since))
        assert (again.external_id, again.pairs) == (task.external_id, task.pairs)


def test_a_restart_after_the_token_expired_finds_the_hit_whatever_our_clock_says(
    tmp_path, skip_ahead
):
    driver = start(tmp_path)
    task = posted(driver)
    skip_ahead(90_000)
    found = Sandbox(driver.campaign).post(a_task(driver, unsure_since=time.time()))
    assert found.external_id == task.external_id


def test_the_books_hold_this_campaigns_tasks_and_payments(tmp_path):
    driver = start(tmp_path)
    task = posted(driver, places=2)
    driver.platform.post(replace(task, token="another-1", external_id=None))
    work, _ = driver.platform.collect(task).submissions
    for kind in ("reward", "bonus"):
        driver.platform.pay(payment(work, kind))
    (listing,) = driver.platform.books()
    assert (listing.task, listing.progress) == (task, driver.platform.collect(task))
    sent = {payee: paid.total for payee, paid in listing.paid.items()}
    assert (sent, listing.on_offer) == ({(work.external_id, work.worker): 60}, False)


def test_repeated_payments_are_made_once_even_days_later(tmp_path, skip_ahead):
    driver = start(tmp_path)
    (work,) = driver.platform.collect(posted(driver)).submissions
    for seconds in (0, 0, 200_000):
        skip_ahead(seconds)
        assert [driver.platform.pay(payment(work, k)) for k in ("reward", "bonus")] == ["paid"] * 2
    driver.platform.pay(payment(work, "bonus", token="second"))
    assert read_books(driver.out / "sandbox").spent == 3 * 36


def test_work_that_was_approved_automatically_or_rejected_by_someone_is_paid(tmp_path, skip_ahead):
    driver = start(tmp_path)
    rejected, forgotten = driver.platform.collect(posted(driver, places=2)).submissions
    with outside(driver.out / "sandbox") as api:
        api.reject_assignment(AssignmentId=rejected.external_id, RequesterFeedback="No")
    skip_ahead(4 * 86_400)
    assert [driver.platform.pay(payment(work)) for work in (rejected, forgotten)] == ["paid"] * 2
    books = read_books(driver.out / "sandbox")
    assert [work["AssignmentStatus"] for work in books.assignments] == ["Approved"] * 2
    assert books.spent == 72


def test_a_reward_that_was_made_good_by_a_bonus_is_booked_once(tmp_path, skip_ahead):
    driver = start(tmp_path, budget={"answers": 10}, estimator="bl-random")
    driver.run_until(lambda: driver.campaign.peek().answers)
    (work,) = read_books(driver.out / "sandbox").assignments
    whose = {"AssignmentId": work["AssignmentId"]}
    with outside(driver.out / "sandbox") as api:
        api.reject_assignment(**whose, RequesterFeedback="No")
        skip_ahead(31 * 86_400)
        driver.step("pay")
        api.send_bonus(**whose, WorkerId=work["WorkerId"], BonusAmount="0.30", Reason="Sorry")
    for _ in range(2):
        reconcile(driver.context)
    with driver.ledger.read() as connection:
        entries = [(row.kind, row.state) for row in connection.execute(payments.select())]
    assert entries == [("reward", "paid")]
    assert driver.campaign.peek().spent == 36


def test_a_closed_hit_is_finished_only_when_accepted_work_is_in_and_visible(tmp_path, skip_ahead):
    crowd = {"raters": 2, "delay_seconds": 100, "faults": {"visibility_seconds": 120}}
    driver = start(tmp_path, crowd)
    platform, task = driver.platform, posted(driver, places=3)
    platform.close(task)
    assert (platform.collect(task).finished, platform.collect(task).at_work) == (False, 2)
    skip_ahead(150)
    assert (platform.collect(task).finished, platform.collect(task).at_work) == (False, 0)
    skip_ahead(120)
    progress = platform.collect(task)
    assert (progress.finished, len(progress.submissions)) == (True, 2)
    with pytest.raises(DeclinedError, match="AssignmentDoesNotExist"):
        platform.pay(payment(progress.submissions[0], "bonus"))
    skip_ahead(120)
    assert platform.pay(payment(progress.submissions[0], "bonus")) == "paid"


def test_stopping_withdraws_what_nobody_has_started(tmp_path):
    driver = start(tmp_path, {"raters": 0})
    driver.run_until(lambda: driver.platform.books())
    assert all(listing.on_offer for listing in driver.platform.books())
    control.stop(driver.campaign)
    driver.finish()
    assert not any(listing.on_offer for listing in driver.platform.books())
    assert check_books(driver.campaign).spent == 0


def test_stopping_lets_people_at_work_finish_and_pays_them(tmp_path):
    driver = start(tmp_path, {"delay_seconds": 0.5})
    driver.run_until(lambda: driver.platform.books())
    control.stop(driver.campaign)
    driver.finish()
    assert len(check_books(driver.campaign).assignments) == 2


def test_barring_uses_a_silent_qualification_and_can_be_undone(tmp_path):
    driver = start(tmp_path, {"raters": 2}, raters={"select": True})
    platform, first, second = driver.platform, "ASIMULATED00001", "ASIMULATED00002"

    def takers(numbers):
        return {platform.collect(posted(driver, n)).submissions[0].worker for n in numbers}

    platform.set_barred(first, False)
    for _ in range(2):
        platform.set_barred(first, True)
    assert takers(range(1, 9)) == {second}
    assert rows(driver, "SELECT worker, notified FROM qualifications") == [(first, 0)]
    assert rows(driver, "SELECT * FROM blocks") == []
    platform.set_barred(second, True)
    assert platform.exhausted()
    with driver.campaign.write() as connection:  # As a restored ledger would have it.
        mturk_state.write(connection, driver.id, qualification_id=None)
    Sandbox(driver.campaign).set_barred(first, False)
    assert takers(range(9, 12)) == {first}


def test_without_selection_no_qualification_is_made(tmp_path):
    driver = start(tmp_path)
    driver.platform.set_barred(driver.platform.collect(posted(driver)).submissions[0].worker, True)
    assert rows(driver, "SELECT * FROM qualification_types") == []


def test_clients_share_one_rate_limit(tmp_path, calls):
    driver = start(tmp_path, platform={"kind": "sandbox", "calls_per_second": 40})
    clients = [driver.platform.client, Sandbox(driver.campaign).client]
    began = time.monotonic()
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda client: client.call("get_account_balance"), clients * 12))
    assert calls[-1][1] - began >= 20 / 40


def test_awkward_text_is_escaped_without_being_asked(tmp_path):
    awkward = "</script> ]]> & é \N{GRINNING FACE}"
    question = {
        "prompt": f"{awkward} " * 20,
        "scale": {"min": 0, "max": 1, "high": "different"},
    }
    path = write_campaign(tmp_path, question=question, crowd=None, estimator="tri-exp")
    path.write_text(json.dumps(json.loads(path.read_text()), ensure_ascii=False))
    write_rows("items.csv", [("id", "text"), *((f"{awkward}{n}",) * 2 for n in range(8))])
    driver = Driver(path)
    driver.finish()
    assert driver.campaign.peek().answers == 100
    assert check_books(driver.campaign).hits[0]["Title"].startswith("</script> ]]> & é </script>")
