"""Each web page, from a real server. A time is the median of several requests."""

import re
import time
from collections import defaultdict
from collections.abc import Callable
from statistics import median

import httpx

from benchmarks.speed.commands import ON_A_CAMPAIGN
from benchmarks.speed.inputs import PAGE, Inputs
from benchmarks.speed.processes import Cost, peak_megabytes, serving
from benchmarks.speed.sheet import Column
from pairgauge.campaign.platform import Reply
from pairgauge.campaign.views.status import current_summary
from pairgauge.questions.rating import RatingKind
from pairgauge_tasks.page.form import field_key, to_fields
from pairgauge_workers.commands.common import open_campaign
from tests.support.command_line import Process
from tests.support.page import is_thanks, shown_pairs
from tests.support.services import wait_until

TABLE = "Page"
REPEATS = 9
TRIPLETS = {
    "kind": "triplet",
    "prompt": "Which is more alike?",
    "survey": [{"name": "age", "ask": "How old are you?", "min": 18, "max": 120}],
}


class Visitor:
    def __init__(self) -> None:
        self.http = httpx.Client(timeout=60, trust_env=False)
        self._seconds: defaultdict[str, list[float]] = defaultdict(list)

    def fetch(self, name: str, url: object, form: dict[str, str] | None = None) -> httpx.Response:
        began = time.perf_counter()
        response = self.http.request("GET" if form is None else "POST", str(url), data=form)
        self._seconds[name].append(time.perf_counter() - began)
        return response if response.is_redirect else response.raise_for_status()

    def record(self, server: Process, column: Column) -> None:
        for name, seconds in self._seconds.items():
            cost = Cost(median(seconds), peak_megabytes(server.popen.pid))
            column.sheet.put(TABLE, name, column.name, cost)


def timings(inputs: Inputs, column: Column) -> None:
    """The dashboard shows the campaign that `commands.on_a_campaign` left."""
    folder, sheet = inputs.folder, column.sheet

    def browse(visit: Callable[[Visitor, str], None], *command: object) -> None:
        visitor, began = Visitor(), time.perf_counter()
        with (
            sheet.attempt(f"{visit.__name__}, {column.name}"),
            serving(*command, log=folder / "server.log") as (server, url),
        ):
            ready = Cost(time.perf_counter() - began, peak_megabytes(server.popen.pid))
            if command[0] != "run":
                sheet.put(ON_A_CAMPAIGN, f"`{command[0]}`, until it listens", column.name, ready)
            for _ in range(REPEATS):
                visit(visitor, url)
            visitor.record(server, column)

    browse(_dashboard, "serve", folder / "main.yaml", "--out", folder / "out")
    # The budget lasts for every visit, so that no page is of a study that has closed.
    panel = {"platform": "panel", "tasks_per_round": None, "budget": {"answers": 40 * PAGE}}
    browse(_preview, "preview", inputs.campaign("panel", **panel))
    browse(_rating_page, "run", folder / "panel.yaml", "--yes", "--out", folder / "panel")
    triplets = inputs.campaign("triplets", question=TRIPLETS, **panel)
    browse(_choice_page, "run", triplets, "--yes", "--out", folder / "triplets")
    empty = inputs.campaign("empty", crowd={"raters": 0}, tasks_per_round=10)
    with Process("run", empty, "--out", folder / "empty", log=folder / "empty.log"):
        wait_until(lambda: (folder / "empty/pairgauge.log").exists())
        wait_until(lambda: _open_tasks(inputs) == 10)
    browse(_worker_site, "sandbox", empty, "--port", 0, "--state", folder / "empty/sandbox")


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
    task, pairs = _start(visitor, url, "Ratings")
    fields = to_fields(RatingKind(), [Reply(pair, 4) for pair in pairs])
    assert is_thanks(visitor.fetch("Ratings: submit", task, fields))


def _choice_page(visitor: Visitor, url: str) -> None:
    name = "Triplets and a survey"
    task, triplets = _start(visitor, url, name)
    fields = {f"rating_{field_key(*each)}": "1" for each in enumerate(triplets)}
    assert is_thanks(visitor.fetch(f"{name}: submit", task, fields))


def _start(visitor: Visitor, url: str, name: str) -> tuple[httpx.URL, list[tuple[int, ...]]]:
    """A newcomer's task, and its questions."""
    visitor.http.cookies.clear()
    visitor.fetch(f"{name}: welcome", url)
    started = visitor.fetch(f"{name}: start", url, {"name": "simulated"})
    task = started.url.join(started.headers["location"])
    return task, shown_pairs(visitor.fetch(f"{name}: a task", task).text)
