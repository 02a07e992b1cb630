"""Stores a campaign on the fake of Prolific in mid-run, with the fake's books beside it.

From the root of a release's checkout: python tests/stored/store_prolific.py ARCHIVE
"""

import contextlib
import json
import os
import shutil
import sqlite3
import sys
import tempfile
import time
from dataclasses import asdict
from functools import partial
from pathlib import Path
from unittest import mock

sys.path.insert(0, str(Path.cwd()))

from tests.support import prolific
from tests.support.page import PageRater, hosted

# A started campaign keeps its addresses. These are below the ports that a system hands out.
API_PORT, PAGE_PORT = 18741, 18742


def half_run(driver, crowd):
    """Leaves a simulated participant at each stage. Gives what the last has yet to send."""
    fake = crowd.fake

    def visit():
        driver.run_until(lambda: fake.market.fillable)
        return crowd.send_one()

    def begin():
        driver.run_until(lambda: fake.market.fillable)
        rater = PageRater((session := fake.take_place()).url)
        rater.start()
        return session, rater

    paid = visit()
    driver.run_until(lambda: paid.paid == 35)
    fake.faults.bonus_delay = 2
    unconfirmed = visit()
    driver.run_until(lambda: unconfirmed.paid == 35)

    visit()  # Collected, and not paid.
    late, rater = begin()  # To be paid by bonus.
    fake.leave(late, "TIMED-OUT")
    assert prolific.is_thanks(rater.submit())
    crowd.thanked[late.id] = rater.answers()
    while driver.campaign.peek().answers < 20:
        driver.step("collect")
    while not fake.market.fillable:
        driver.step("collect", "post", "plan")
    crowd.send_one()  # Not collected.
    session, rater = begin()
    assert fake.market.spent < driver.campaign.peek().reserved
    return {"id": session.id, "url": str(rater.task_url), "form": rater.answers()}


def store_campaign():
    os.environ["PROLIFIC_API_TOKEN"] = prolific.TOKEN
    with mock.patch.object(prolific, "Server", partial(prolific.Server, port=API_PORT)):
        fake = prolific.FakeProlific()
    settings = {
        "n_items": 10,
        "question": {"prompt": "How far?", "scale": {"min": 0, "max": 10, "high": "different"}},
        "platform": fake.platform(port=PAGE_PORT, overrun=1),
        "crowd": None,
        "pay": {"per_task": 0.30, "pairs_per_task": 5, "bonus": 0.05},
        "budget": {"answers": 40},
        "tasks_per_round": 8,
        "estimator": "tri-exp",
    }
    with fake, hosted(Path(), **settings) as driver:
        at_work = half_run(driver, crowd := prolific.Crowd(fake))
    market = fake.market
    books = {name: getattr(market, name) for name in ("workspaces", "studies")}
    books["sessions"] = [asdict(s) | {"study": s.study["id"]} for s in market.sessions.values()]
    books |= {"thanked": crowd.thanked, "at_work": at_work, "now": time.time()}
    Path("prolific.json").write_text(json.dumps(books, indent=1))
    with contextlib.closing(sqlite3.connect("out/ledger.sqlite")) as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")


if __name__ == "__main__":
    archive = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        store_campaign()
        shutil.make_archive(str(archive), "xztar", owner="root", group="root")
