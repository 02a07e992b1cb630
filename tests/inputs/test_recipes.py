"""Every recipe in the guide, run as it is written."""

import re
import shlex
from pathlib import Path

import pytest

from pairgauge.results import folder
from tests.support.command_line import pairgauge

GUIDE = Path(__file__).parents[2] / "docs/guides/recipes.md"
RECIPES = dict(part.split("\n", 1) for part in GUIDE.read_text().split("\n## ")[1:])
# By recipe, the ratings of its first pair.
RATINGS = {
    "Qualtrics": [6, 7],
    "Google Forms": [3],
    "jsPsych": [5],
    "JATOS": [80, 71],
    "Gorilla": [62],
    "PsychoPy and Pavlovia": [6],
    "MTurk": [3],
    "Label Studio": [4],
    "A spreadsheet with a column for each rater": [6, 7],
    "R": [2],
    "NumPy and MATLAB": [0.2],
    "Numbers with no header": [6, 7],
}


@pytest.mark.parametrize("tool", RECIPES)
def test_a_recipe_prints_what_the_guide_says(tool, monkeypatch):
    written = []
    monkeypatch.setattr(folder, "write_results", lambda _, results, __: written.append(results))
    for name, content in re.findall(r"```\w+ (\S+)\n(.*?)```", RECIPES[tool], re.DOTALL):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(content)
    command, printed = re.search(r"```sh\n(.*)\n# (.*)", RECIPES[tool]).groups()
    output = pairgauge(*shlex.split(command)[1:], "--estimator", "tri-exp").output
    assert output.splitlines()[0] == printed
    by_pair = written[0].answers.groupby(["a", "b"], sort=False)["rating"]
    assert by_pair.agg(list).iloc[0] == RATINGS[tool]
