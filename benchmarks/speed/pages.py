"""Each web page, from a real server. A time is the median of several requests."""

import re
import time
from collections import defaultdict
from collections.abc import Callable
from statistics import median

import httpx

from benchmarks.speed.inputs import Inputs
from benchmarks.speed.processes import Cost, Timings, peak_megabytes, serving
from pairgauge.campaign.platform import Reply
from pairgauge.campaign.views.status import current_summary
from pairgauge.questions.rating import RatingKind
from pairgauge_tasks.page.form import to_fields
from pairgauge_workers.commands.common import open_campaign
from tests.support.command_line import Process
from tests.support.page import shown_pairs
from tests.support.services import wait_until

REPEATS = 9


class Visitor:
    def __init__(self) -> None:
        self.http = httpx.Client(timeout=600, trust_env=False)
        self._seconds: defaultdict[str, list[float]] = defaultdict(list)

    def fetch(self, name: str, url: object, form: dict[str, str] | None = None) -> httpx.Response:
        began = time.perf_counter()
        response = self.http.request("GET" if form is None else "POST", str(url), data=form)
        self._seconds[name].append(time.perf_counter() - began)
        return response if response.is_redirect else response.raise_for_status()

    def timings(self, server: Process) -> Timings:
        for name, seconds in self._seconds.items():
            yield name, Cost(median(seconds), peak_megabytes(server.popen.pid))


def timings(inputs: Inputs) -> Timings:
    def browse(visit: Callable[[Visitor, str], None], *command: object) -> Timings:
        began, visitor = time.perf_counter(), Visitor()
        with serving(*command, log=inputs.folder / "server.log") as (server, url):
            ready = Cost(time.perf_counter() - began, peak_megabytes(server.popen.pid))
            if command[0] != "run":
                yield f"`{command[0]}`, until it listens", ready
            for _ in range(REPEATS):
                visit(visitor, url)
            yield from visitor.timings(server)

    main, out = inputs.folder / "main.yaml", inputs.folder / "out"
    yield from browse(_dashboard, "serve", main, "--out", out)
    empty = inputs.campaign("empty", crowd={"raters": 0}, tasks_per_round=10)
    with Process("run", empty, "--out", inputs.folder / "empty", log=out / "empty.log"):
        wait_until(lambda: (inputs.folder / "empty/pairgauge.log").exists())
        wait_until(lambda: _open_tasks(inputs) == 10)
    state = inputs.folder / "empty/sandbox"
    yield from browse(_worker_site, "sandbox", empty, "--port", 0, "--state", state)
    panel = inputs.campaign("panel", platform="panel", tasks_per_round=None)
    yield from browse(_preview, "preview", panel)
    yield from browse(_rating_page, "run", panel, "--yes", "--out", inputs.folder / "panel")


def _open_tasks(inputs: Inputs) -> int:
    folder = inputs.folder / "empty"
    return int(
        current_summary(open_campaign(inputs.folder / "empty.yaml", folder))["tasks"]["open"]
    )


def _dashboard(visitor: Visitor, url: str) -> None:
    visitor.fetch("Dashboard: campaigns", url)
    visitor.fetch("Dashboard: a campaign", httpx.URL(url).copy_with(path="/campaigns/main"))
    visitor.fetch("Dashboard: metrics", httpx.URL(url).copy_with(path="/metrics"))


def _worker_site(visitor: Visitor, url: str) -> None:
    hit = re.findall(r"/hits/\w+", visitor.fetch("Sandbox: HITs", url).text)[0]
    visitor.fetch("Sandbox: a HIT", url + hit)
    visitor.fetch("Sandbox: its question", f"{url}{hit}/question")


def _preview(visitor: Visitor, url: str) -> None:
    visitor.fetch("Preview: a task", f"{url}task")


def _rating_page(visitor: Visitor, url: str) -> None:
    visitor.http.cookies.clear()
    visitor.fetch("Rating page: welcome", url)
    started = visitor.fetch("Rating page: start", url, {"name": "simulated"})
    task = started.url.join(started.headers["location"])
    pairs = shown_pairs(visitor.fetch("Rating page: a task", task).text)
    visitor.fetch(
        "Rating page: submit", task, to_fields(RatingKind(), [Reply(pair, 4) for pair in pairs])
    )
