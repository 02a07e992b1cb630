"""A scripted rater who uses our rating page over HTTP, as a browser without JavaScript would."""

import re
import ssl
from contextlib import contextmanager

import httpx

from pairgauge.campaign.platform import Reply
from pairgauge_tasks.page.form import to_fields
from pairgauge_tasks.page.hosting import host_page
from tests.support.campaigns import Driver, write_campaign

_PAIR = re.compile(r'name="seconds_(\d+)_(\d+)_(\d+)"')
_NO_CERTIFICATES = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # Loading them is slow, and needless.


def by_position(a, b):
    """A rating from 0 to 10 that depends on the pair alone."""
    return min(10, abs(a - b))


def shown_pairs(html):
    """The positions of each pair's left and right item, in the order shown."""
    return [(int(a), int(b)) for _, a, b in _PAIR.findall(html)]


class PageRater:
    """One person with one browser. Every method gives the last response."""

    def __init__(self, url, name="", rate=by_position, headers=None):
        self.url, self.name, self.rate = url, name, rate
        self.http = httpx.Client(
            follow_redirects=True,
            timeout=60,
            headers={"Connection": "close", **(headers or {})},
            verify=_NO_CERTIFICATES,
            trust_env=False,
        )
        self.task_url, self.pairs = None, []

    def open(self):
        return self.http.get(self.url)

    def start(self):
        """Press Start. `pairs` is empty if no task came of it."""
        response = self.http.post(self.url, data={"consent": "yes", "name": self.name})
        self.pairs = shown_pairs(response.text)
        self.task_url = response.url if "/task/" in response.url.path else None
        return response

    def answers(self):
        return to_fields(Reply(a, b, self.rate(a, b), seconds=2.5) for a, b in self.pairs)

    def submit(self, fields=None):
        return self.http.post(self.task_url, data=self.answers() if fields is None else fields)

    def work(self):
        """Do a whole task. Gives whether the page thanked them for it."""
        self.open()
        self.start()
        return bool(self.pairs) and is_thanks(self.submit())


def is_thanks(response):
    return response.status_code == 200 and "Your answers are saved" in response.text


def join_url(campaign):
    with campaign.ledger.read() as connection:
        return campaign.recall(connection, "join_url")


class Hosted(Driver):
    """A driven campaign with its rating page, which `hosted` serves."""

    def rater(self, name="", **options):
        return PageRater(join_url(self.campaign), name, **options)

    def settle(self):
        """Run steps until none is due."""
        while self.step():
            pass

    def rows(self, table):
        with self.ledger.read() as connection:
            return connection.execute(table.select().order_by(*table.primary_key)).all()


@contextmanager
def hosted(folder, **settings):
    """A campaign from `write_campaign`, on the panel unless `platform` says otherwise."""
    path = write_campaign(folder, **{"platform": {"kind": "panel"}, **settings})
    driver = Hosted(path)
    driver.path, driver.page = path, host_page(driver.campaign)
    try:
        yield driver
    finally:
        if driver.page:
            driver.page.close()
        driver.ledger.close()
