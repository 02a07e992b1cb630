"""Opening the rating page in Chromium, on each route by which it reaches people."""

from urllib.parse import urlencode

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect
from starlette.applications import Starlette
from starlette.responses import HTMLResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from pairgauge.campaign.ledger.visits import visits
from pairgauge.campaign.platform import Remarks
from pairgauge.campaign.setup.spec import CampaignSpec
from pairgauge.questions import kind_type
from pairgauge_tasks.page.form import decode, to_replies
from pairgauge_tasks.page.hit import hit_page
from pairgauge_tasks.platforms import platform_type
from pairgauge_tasks.serving import Server
from tests.support.campaigns import write_campaign
from tests.support.page import hosted, join_url
from tests.support.prolific import FakeProlific

expect.set_options(timeout=30_000)
SIZES = {
    "desktop": {"viewport": {"width": 1280, "height": 800}},
    "phone": {"viewport": {"width": 360, "height": 700}, "is_mobile": True, "has_touch": True},
}
AWKWARD = "</script><b>]]> & 😀"
QUESTION = {"prompt": "How different?", "scale": {"min": 0, "max": 10, "high": "different"}}
THREE = {"per_task": 0.30, "pairs_per_task": 3}


class Stage:
    """Serves a task on one route, and opens it in a browser."""

    def __init__(self, stack, browser, folder):
        self.stack, self.browser, self.folder = stack, browser, folder
        self.complaints, self.forms, self.kind = [], [], kind_type("rating")()

    def open(
        self, route="panel", context=SIZES["desktop"], keys=((0, 1), (0, 2), (1, 2)), **settings
    ):
        """`keys` are the questions of a HIT. Our own page deals its own."""
        settings = {"question": QUESTION, "pay": THREE, "crowd": None, **settings}
        self.kind = kind_type(settings["question"].get("kind", "rating"))()
        url = self._hit(keys, settings) if route == "hit" else self._own_page(route, settings)
        page = self.stack.enter_context(self.browser.new_context(**context)).new_page()
        page.on("pageerror", lambda error: self.complaints.append(error))
        page.on("console", lambda line: "Policy" in line.text and self.complaints.append(line))
        page.goto(url)
        return page

    def begin(self, **options):
        page = self.open(**options)
        page.get_by_role("button", name="Start").click()
        page.get_by_role("button", name="Begin").click()
        return page

    def parsed(self):
        """All that the latest submission holds."""
        *_, body = self.forms or [visit.raw for visit in self.driver.rows(visits)]
        return to_replies(self.kind, decode(body.decode()))

    def replies(self):
        return [part for part in self.parsed() if not isinstance(part, Remarks)]

    def _own_page(self, route, settings):
        if route == "panel":
            self.driver = self.stack.enter_context(hosted(self.folder, **settings))
            return join_url(self.driver.campaign)
        fake = self.stack.enter_context(FakeProlific())
        platform = fake.platform()
        self.driver = self.stack.enter_context(hosted(self.folder, platform=platform, **settings))
        self.driver.run_until(lambda: fake.market.fillable)
        return fake.take_place().url

    def _hit(self, pairs, settings):
        spec = CampaignSpec.read(write_campaign(self.folder, **settings), platform_type)
        config, items = spec.config, spec.items
        html = hit_page(config, items, pairs, lambda path: f"/media/{path.rpartition('/')[2]}")

        async def submit(request):
            self.forms.append(await request.body())
            return HTMLResponse("<h1>Thank you</h1>")

        routes = [
            Route("/", lambda _: HTMLResponse(html)),
            Route("/mturk/externalSubmit", submit, methods=["POST"]),
            Mount("/media", StaticFiles(directory=config.items.parent)),
        ]
        self.url = self.stack.enter_context(Server(Starlette(routes=routes))).url
        return f"{self.url}/?" + urlencode({"assignmentId": "A1", "turkSubmitTo": f"{self.url}/"})


def on_pair(page, number):
    expect(page.get_by_text(f"Pair {number} of")).to_be_visible()


def choose(page, value):
    page.get_by_role("radio", name=str(value), exact=True).first.click()


def send(page):
    page.get_by_role("button", name="Send my answers").click()
    expect(page.get_by_role("heading", name="Thank you")).to_be_visible()


def assert_accessible(page):
    results = Axe().run(page)
    assert results.violations_count == 0, results.generate_report()
