import json
import re
import shlex
from pathlib import Path

import pytest
from PIL import Image
from typer.main import get_command

from pairgauge_workers.cli import app
from tests.support.campaigns import read_rows, write_rows
from tests.support.command_line import Process, heed_ctrl_c, pairgauge
from tests.support.page import PageRater
from tests.support.services import wait_until

ROOT = Path(__file__).parents[3]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), flags=re.DOTALL)


def commands(block):
    return [shlex.split(line, comments=True)[1:] for line in block.splitlines()]


@pytest.mark.usefixtures("no_models")
def test_the_readmes_commands_give_results():
    Path("photos").mkdir()
    for shade in range(5):
        Image.new("L", (8, 8), 50 * shade).save(f"photos/{shade}.png")
    write_rows(
        "ratings.csv", [("worker", "a", "b", "rating"), ("w", "x", "y", 2), ("w", "y", "z", 6)]
    )
    for command in commands("".join(blocks("README.md", "sh"))):
        pairgauge(*command)
    assert len(list(Path().glob("runs/*/report.html"))) == 1
    assert len(read_rows("results/distances.csv")) == 3


def test_the_tutorial_runs_as_it_is_written():
    text = (ROOT / "docs/guides/tutorial.md").read_text()
    steps = re.findall(r"(?:as `(\S+)`:\n\n)?```(\w+)\n(.*?)```", text, flags=re.DOTALL)
    for saved_as, language, body in steps:
        if saved_as:
            Path(saved_as).parent.mkdir(exist_ok=True)
            Path(saved_as).write_text(body)
        elif language == "python":
            exec(body, {})
        elif "run fruit" in body:
            do_three_tasks(*commands(body)[0])
        else:
            for command in commands(body):
                pairgauge(*command)
    assert all(Path(out, "report.html").exists() for out in ("runs/colours", "runs/fruit", "again"))
    demo = json.loads(Path("runs/colours/summary.json").read_text())
    assert demo["stopped_because"] == "target"
    assert demo["real"]["share_asked"] < 0.2
    assert demo["real"]["error"] < 1.2 * demo["target"]["variance"] ** 0.5
    assert [row["answers"] for row in read_rows("again/distances.csv")] == ["1"] * 15


def do_three_tasks(*command):
    with Process(*command, log="run.log", preexec_fn=heed_ctrl_c) as run:
        rater = PageRater(wait_until(lambda: re.findall(r"http://\S+", run.output))[0])
        assert [rater.work() for _ in range(3)] == [True] * 3
        wait_until(lambda: "The results are in" in run.output)
        wait_until(lambda: "stays up for 60 s more" in run.output)
        assert "saved" in rater.http.get(rater.task_url).text
        assert run.interrupt() == 0, run.output


def test_the_python_example_meets_its_target():
    names = {}
    exec(blocks("docs/reference/python.md", "python")[0], names)
    assert names["estimate"].meets(0.002)


def test_the_smallest_campaign_file_is_valid():
    Path("campaign.yaml").write_text(blocks("docs/reference/campaign-file.md", "yaml")[0])
    write_rows("items.csv", [["id"], ["a"], ["b"], ["c"]])
    assert "$3.60" in pairgauge("check", "campaign.yaml", "--no-forecast").output


def test_every_command_is_documented():
    text = (ROOT / "docs/reference/commands.md").read_text()
    assert [name for name in get_command(app).commands if f"`{name}" not in text] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), flags=re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
