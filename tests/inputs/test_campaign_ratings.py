"""A campaign that starts from ratings, with a layout in its file."""

from pathlib import Path

import pytest

from pairgauge import InputError
from pairgauge.campaign.setup import spec as specs
from pairgauge.campaign.setup.enrolment import differences
from pairgauge.campaign.setup.spec import CampaignSpec
from pairgauge_tasks.crowd.reading import read_beliefs
from pairgauge_tasks.platforms import platform_type
from tests.support.campaigns import Driver, write_campaign
from tests.support.command_line import pairgauge

LAYOUT = {"columns": {"rating": 4}, "where": ["phase=test"], "missing": [99]}


def campaign(layout):
    Path("pilot").mkdir(exist_ok=True)
    for name in ("ada", "ben"):
        rows = "phase,a,b,q\npractice,x,y,1\ntest,x,y,0.5\ntest,x,z,99\n"
        Path("pilot", f"{name}.csv").write_text(rows)
    small = {"pay": {"per_task": 0.3, "pairs_per_task": 3}, "budget": {"answers": 6}}
    path = write_campaign(".", items="i.txt", crowd=None, ratings="pilot", layout=layout, **small)
    Path("i.txt").write_text("x\ny\nz\n")
    return path


def test_the_layout_is_used_printed_and_then_fixed(monkeypatch):
    output = pairgauge("check", campaign(LAYOUT), "--no-forecast").output
    assert "Read 2 ratings by 2 raters from 2 files: pair from 'a' and 'b'" in output
    started = Driver(campaign(LAYOUT)).campaign

    def changes(path):
        return differences(started, CampaignSpec.read(path, platform_type, started.items))

    with pytest.raises(InputError, match=r"cannot change: layout\.missing"):
        changes(campaign(LAYOUT | {"missing": [99, 0.5]}))
    path = campaign(LAYOUT)
    assert changes(path) == []

    def refuse(*_, **__):
        raise InputError("A later version finds two readings.")

    monkeypatch.setattr(specs, "read_ratings", refuse)
    assert changes(path) == []
    Path("pilot/ben.csv").unlink()
    with pytest.raises(InputError, match="started from other ratings"):
        changes(path)


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        ({"wher": ["a=b"]}, r"line \d+: unknown key 'layout.wher'. Did you mean 'where'"),
        ({"where": ["phase"]}, r"line \d+: layout: where is 'phase'"),
        ({"missing": [99]}, "--where 'phase!=practice'.*options go under layout"),
    ],
)
def test_a_mistake_in_the_layout_is_named(layout, message):
    with pytest.raises(InputError, match=message):
        CampaignSpec.read(campaign(layout), platform_type)


def test_a_replay_takes_a_layout():
    def beliefs(**more):
        path = write_campaign(".", n_items=3, crowd={"replay": "r.csv", **more})
        return read_beliefs(CampaignSpec.read(path, platform_type).config, ["p0", "p1", "p2"])

    rows = [f"{who},p{a},p{b},1" for who in "uv" for a, b in ("01", "02", "12")]
    Path("r.csv").write_text("\n".join(["vp,a,b,rating", *rows]))
    with pytest.raises(InputError, match=r"--worker-column vp.*crowd\.layout"):
        beliefs()
    assert len(beliefs(layout={"columns": {"worker": "vp"}}).recorded_pair) == len(rows)
