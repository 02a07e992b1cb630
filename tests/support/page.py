"""A scripted rater who uses our rating page over HTTP, as a browser without JavaScript would."""

import io
import json
import re
import secrets
import ssl
from contextlib import contextmanager

import av
import httpx
from PIL import ExifTags, Image

from pairgauge.campaign.ledger.visits import visits
from pairgauge.campaign.platform import Reply
from pairgauge.campaign.records import queue, tasks
from pairgauge.campaign.setup.enrolment import enrol
from pairgauge.campaign.setup.spec import CampaignSpec
from pairgauge.campaign.views.export import export
from pairgauge.questions.rating import RatingKind
from pairgauge_tasks.hosting import host_page
from pairgauge_tasks.page.form import SURVEY, field_key, to_fields
from pairgauge_tasks.platforms import platform_type
from tests.support.campaigns import Driver, read_rows, write_campaign

PLAY_TO_END = """(media) => media.play && new Promise((ended) => {
    media.addEventListener("ended", () => ended());
    media.play();
})"""
_SHOWN = re.compile(r'name="seconds_\d+_([\d_]+)"')
_NO_CERTIFICATES = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # Loading them is slow, and needless.


def by_position(a, b):
    """A rating from 0 to 10 that depends on the pair alone."""
    return min(10, abs(a - b))


def shown_pairs(html):
    """The positions of each question's items, in the order shown."""
    return [tuple(map(int, key.split("_"))) for key in _SHOWN.findall(html)]


class PageRater:
    """One person with one browser. Every method gives the last response."""

    def __init__(self, url, name="", rate=by_position, headers=None, survey=None):
        """`survey` names a question that they answer with a text of their own."""
        self.url, self.name, self.rate = url, name, rate
        self.remarks = {SURVEY + survey: secrets.token_hex(6)} if survey else {}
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

    def task(self):
        return self.http.get(self.task_url)

    def answers(self):
        """In a choice among three items, they press the first button."""
        if self.pairs and len(self.pairs[0]) == 3:
            pressed = {f"rating_{field_key(*each)}": "1" for each in enumerate(self.pairs)}
            return pressed | self.remarks
        replies = [Reply(pair, self.rate(*pair), 2.5) for pair in self.pairs]
        return to_fields(RatingKind(), replies) | self.remarks

    def submit(self, fields=None):
        return self.http.post(self.task_url, data=self.answers() if fields is None else fields)

    def work(self):
        """Do a whole task. Gives whether the page thanked them for it."""
        self.open()
        self.start()
        return bool(self.pairs) and is_thanks(self.submit())


def is_thanks(response):
    return response.status_code == 200 and "Your answers are saved" in response.text


def write_video(path):
    """A WebM clip of three tenths of a second."""
    with av.open(str(path), "w") as clip:
        stream = clip.add_stream("libvpx", rate=10, width=64, height=48, pix_fmt="yuv420p")
        for colour in ("red", "green", "blue"):
            clip.mux(stream.encode(av.VideoFrame.from_image(Image.new("RGB", (64, 48), colour))))
        clip.mux(stream.encode())


def save_with_author(picture, path):
    exif = Image.Exif()
    exif[ExifTags.Base.Artist] = "Jane Photographer"
    picture.save(path, exif=exif, lossless=True)
    assert b"Jane" in path.read_bytes()


def assert_without_author(response):
    """For a WebP picture that `save_with_author` wrote."""
    assert response.headers["content-type"] == "image/webp"
    assert b"Jane" not in response.content
    Image.open(io.BytesIO(response.content)).load()


def join_url(campaign):
    return campaign.peek().join_url


class Hosted(Driver):
    """A driven campaign with its rating page, which `hosted` serves."""

    def rater(self, name="", **options):
        return PageRater(join_url(self.campaign), name, **options)

    def change(self, **sections):
        """Update the campaign with these keys added to sections of its file."""
        settings = json.loads(self.path.read_text())
        settings |= {name: settings[name] | keys for name, keys in sections.items()}
        self.path.write_text(json.dumps(settings))
        enrol(self.ledger, CampaignSpec.read(self.path, platform_type), self.out)

    def exported(self, name):
        """The rows of a result file, once the work so far is in."""
        self.step("collect")
        export(self.context, self.out)
        return read_rows(self.out / name)

    def settle(self):
        """Run steps until none is due."""
        while self.step():
            pass

    def let_lapse(self):
        """Every open visit runs out of time, and its money is released."""
        with self.campaign.write() as connection:
            connection.execute(visits.update().values(expires_at=0))
            flying = [task.id for task in tasks.in_flight(connection, self.campaign)]
            queue.wake(connection, self.campaign, "collect", flying)
        self.step("collect")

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
