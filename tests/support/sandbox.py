"""Our sandbox as an outsider meets it: through an unmodified boto3 client."""

from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import boto3
from botocore.config import Config
from sqlalchemy import func, select

from pairgauge.campaign.ledger import tables
from pairgauge.campaign.platform import Task
from pairgauge.campaign.setup.config_file import read_config
from pairgauge.inputs.items import read_items
from pairgauge.money import to_cents
from pairgauge_tasks.crowd.reading import read_beliefs
from pairgauge_tasks.platforms import platform_type
from pairgauge_tasks.sandbox.server import create_app
from pairgauge_tasks.sandbox.state import State
from pairgauge_tasks.serving import Server
from tests.support.campaigns import Driver, write_campaign

OPENING_BALANCE = 1_000_000


def requester(url):
    config = Config(retries={"total_max_attempts": 1}, proxies={})
    return boto3.client("mturk", endpoint_url=url, config=config)


def new_state(campaign_file, folder):
    """A sandbox's folder with the file's crowd, as `pairgauge sandbox` makes it."""
    config, state = read_config(Path(campaign_file), platform_type), State.create(Path(folder))
    state.install(config, read_beliefs(config, [item.id for item in read_items(config.items)]))
    return state


@contextmanager
def outside(folder):
    """A boto3 client on a server of its own over this state folder, which meets no faults."""
    with Server(create_app(State(Path(folder)), faulty=False)) as server:
        yield requester(server.url)


def everything(client, operation, field, **parameters):
    pages = client.get_paginator(operation).paginate(
        **parameters, PaginationConfig={"PageSize": 100}
    )
    return [row for page in pages for row in page[field]]


@dataclass
class Books:
    hits: list
    assignments: list
    bonuses: list
    spent: int
    """How far the balance has fallen, in cents."""


def read_books(folder):
    with outside(folder) as client:
        hits, assignments, bonuses = everything(client, "list_hits", "HITs"), [], []
        for hit in hits:
            of_hit = {"HITId": hit["HITId"]}
            assignments += everything(client, "list_assignments_for_hit", "Assignments", **of_hit)
            bonuses += everything(client, "list_bonus_payments", "BonusPayments", **of_hit)
        balance = to_cents(client.get_account_balance()["AvailableBalance"])
    return Books(hits, assignments, bonuses, OPENING_BALANCE - balance)


def check_books(campaign, folder=None):
    """By the sandbox's books: nothing is posted or paid twice, lost, unpaid, open or overspent."""
    books, totals = read_books(folder or campaign.folder / "sandbox"), campaign.peek()
    tokens = Counter(hit["RequesterAnnotation"] for hit in books.hits)
    assert set(tokens.values()) <= {1}, "a task was posted twice"
    assert {hit["HITStatus"] for hit in books.hits} <= {"Reviewable"}, "a HIT is still open"
    assert {work["AssignmentStatus"] for work in books.assignments} <= {"Approved"}, "unpaid work"
    done = sorted(work["AssignmentId"] for work in books.assignments)
    if cents := campaign.config.pay.bonus_cents:
        usual = [bonus for bonus in books.bonuses if to_cents(bonus["BonusAmount"]) == cents]
        assert sorted(bonus["AssignmentId"] for bonus in usual) == done, "bonuses differ"
    with campaign.ledger.read() as connection:
        stored = select(tables.submissions.c.external_id).filter_by(campaign_id=campaign.id)
        assert sorted(connection.scalars(stored)) == done, "work was lost"
        answers = select(func.count()).where(tables.answers.c.campaign_id == campaign.id)
        assert connection.scalar(answers) == totals.answers
    assert (books.spent, totals.reserved) == (totals.spent, 0), "the money differs"
    assert totals.budget is None or books.spent <= totals.budget, "over budget"
    return books


def start(folder, crowd=(), **settings):
    """A small campaign of five tasks on the sandbox. `crowd` adds to its recording."""
    usual = {"n_items": 8, "estimator": "tri-exp", "budget": {"answers": 50}}
    crowd = {"replay": "ratings.csv", **dict(crowd)}
    return Driver(write_campaign(folder, **{**usual, **settings}, crowd=crowd))


def a_task(driver, number=1, places=1, pairs=((0, 1), (2, 3)), **more):
    return Task(number, f"{driver.campaign.key}-{number}", list(pairs), places, **more)


def posted(driver, *arguments, **keywords):
    """A task that is posted straight to the platform, behind the ledger's back."""
    task = a_task(driver, *arguments, **keywords)
    return replace(task, external_id=driver.platform.post(task).external_id)


def rows(driver, sql):
    """What the sandbox keeps and its API does not show."""
    with State(driver.out / "sandbox").transaction() as db:
        return [tuple(row) for row in db.execute(sql)]
