"""A campaign's summary in the terminal."""

import re

from rich.bar import Bar
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.table import Table
from rich.text import Text

from pairgauge.results.summary import Summary
from pairgauge_workers.facts import facts, headline, progress_line, report_advice

CURVE_ROWS = 6
BAR_WIDTH = 30
_FIGURE = re.compile(r"(?<!\S)\d[\d,.]*(?!\S)")
"""A note whose minutes or counts have moved on is about the same problem."""


def print_summary(summary: Summary) -> None:
    console = Console()
    if not console.is_terminal:
        console.width = 200  # So that a link is never broken across lines.
    console.print(_render(summary))


class Watch:
    """Redraws on a terminal. Elsewhere it prints each round and each new problem once."""

    def __init__(self) -> None:
        self._console = Console()
        self._live = Live(console=self._console, auto_refresh=False, transient=True)
        self._latest: Summary | None = None

    def __enter__(self) -> "Watch":
        if self._console.is_terminal:
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()
        if self._latest:
            print_summary(self._latest)

    def show(self, summary: Summary) -> None:
        before, self._latest = self._latest, summary
        if self._console.is_terminal:
            self._live.update(_render(summary), refresh=True)
            return
        if before is None or before["round"] != summary["round"]:
            print(progress_line(summary), flush=True)
        known = {_FIGURE.sub("", note) for note in before["attention"]} if before else set()
        for note in summary["attention"]:
            if _FIGURE.sub("", note) not in known:
                print(f"! {note}", flush=True)


def _render(summary: Summary) -> RenderableType:
    table = Table.grid(padding=(0, 2))
    table.add_column(style="bold", no_wrap=True)
    table.add_column(overflow="fold")
    for label, value in facts(summary):
        table.add_row(label, Text(value))
    if "results" in summary:
        table.add_row("Report", Text(report_advice(summary["results"])))
    if len(summary["curve"]) > 1:
        table.add_row("Error by spend", _curve(summary))
    return Group(
        Text(f"{summary['name']} is {headline(summary)}", style="bold"),
        *(Text(f"! {note}", style="bold yellow") for note in summary["attention"]),
        table,
    )


def _curve(summary: Summary) -> Table:
    points = summary["curve"][:: -(len(summary["curve"]) // CURVE_ROWS + 1)][::-1]
    rows = [(f"{summary['currency']}{p['spent']}", p["variance"] ** 0.5, "cyan") for p in points]
    if summary["target"]:
        rows.append(("target", summary["target"]["variance"] ** 0.5, "green"))
    largest = max(error for _, error, _ in rows) or 1
    chart = Table.grid(padding=(0, 1))
    chart.add_column(justify="right")
    for label, error, colour in rows:
        chart.add_row(label, f"{error:.3f}", Bar(largest, 0, error, width=BAR_WIDTH, color=colour))
    return chart
