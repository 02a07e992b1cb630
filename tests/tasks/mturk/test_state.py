"""The sandbox's folder, shared by real processes that may die at any moment."""

import multiprocessing
import re
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from botocore.exceptions import BotoCoreError, ClientError

from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.ledger.database import Ledger
from pairgauge.errors import InputError
from pairgauge_tasks.sandbox.platform import Sandbox
from pairgauge_tasks.sandbox.server import create_app
from pairgauge_tasks.sandbox.state import State
from pairgauge_tasks.serving import Server
from tests.support.campaigns import Driver
from tests.support.command_line import Process
from tests.support.sandbox import a_task, check_books, posted, read_books, requester, start
from tests.support.services import wait_until


def test_a_worker_needs_the_state_but_not_the_campaigns_files(tmp_path):
    driver = start(tmp_path)
    for name in ("items.csv", "ratings.csv", "campaign.yaml"):
        (tmp_path / name).unlink()
    driver.finish()
    assert len(check_books(driver.campaign).assignments) == 5


def test_a_missing_state_is_never_replaced_by_an_empty_one(tmp_path):
    driver = start(tmp_path)
    elsewhere = Campaign(driver.ledger, driver.id, "key", 0, driver.campaign.config, tmp_path / "x")
    with pytest.raises(InputError, match="cannot see the sandbox's state"):
        Sandbox(elsewhere).post(a_task(driver))
    shutil.rmtree(driver.out / "sandbox")
    with pytest.raises(InputError, match="cannot see the sandbox's state"):
        Driver(tmp_path / "campaign.yaml")
    assert not list(tmp_path.rglob("sandbox*"))


def test_a_damaged_state_is_named(tmp_path):
    (tmp_path / "sandbox.sqlite").write_text("Something else entirely. " * 100)
    with Server(create_app(State(tmp_path))) as server, pytest.raises(ClientError) as caught:
        requester(server.url).get_account_balance()
    assert f"state in {tmp_path} cannot be used" in str(caught.value)


def test_prompt_answers_survive_a_clock_that_is_set_back(tmp_path, skip_ahead):
    driver = start(tmp_path)
    task = posted(driver)
    skip_ahead(-3600)
    assert driver.platform.collect(task).submissions


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_forked_processes_each_serve_the_same_state(tmp_path):
    driver = start(tmp_path)
    parents = driver.platform.endpoint
    assert Sandbox(driver.campaign).endpoint == parents

    def post_all():
        platform = Sandbox(Campaign.load(Ledger(driver.ledger.url), driver.id))
        assert platform.endpoint != parents
        for number in range(1, 21):
            platform.post(a_task(driver, number))

    children = [multiprocessing.get_context("fork").Process(target=post_all) for _ in range(2)]
    for child in children:
        child.start()
    for number in range(1, 21):
        posted(driver, number)
    for child in children:
        child.join()
    books = read_books(driver.out / "sandbox")
    assert [child.exitcode for child in children] == [0, 0]
    assert (len(books.hits), len(books.assignments), books.spent) == (20, 20, 20 * 36)


def test_the_command_audits_a_campaign_and_survives_kill_9(tmp_path):
    driver = start(tmp_path)
    driver.finish()
    arguments = ("campaign.yaml", "--port", 0, "--state", driver.out / "sandbox")
    with Process("sandbox", *arguments, log="log") as process, ThreadPoolExecutor(1) as pool:
        api = requester(wait_until(lambda: re.search(r"http://[\d.]+:\d+", process.output))[0])
        assert api.get_account_balance()["AvailableBalance"] == "9998.20"
        hit, confirmed = api.list_hits()["HITs"][0], []
        again = {"HITTypeId": hit["HITTypeId"], "Question": hit["Question"]}

        def keep_posting():
            while True:
                created = api.create_hit_with_hit_type(**again, LifetimeInSeconds=600)
                confirmed.append(created["HIT"]["HITId"])

        posting = pool.submit(keep_posting)
        wait_until(lambda: len(confirmed) > 10)
        process.kill()
        assert isinstance(posting.exception(), BotoCoreError)
    books = read_books(driver.out / "sandbox")
    assert set(confirmed) <= {hit["HITId"] for hit in books.hits}
    assert books.spent == 36 * len(books.hits) == 36 * len(books.assignments)
