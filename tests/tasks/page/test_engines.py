"""A whole task with pictures, sound and video: in Firefox, in WebKit, and behind a proxy."""

import httpx
import pytest
from playwright.sync_api import expect

from pairgauge.campaign.ledger.visits import visits
from pairgauge_tasks.panel.identity import network_of
from tests.support import engines
from tests.support.campaigns import read_rows, write_rows
from tests.support.media import clip, picture
from tests.support.page import PLAY_TO_END, hosted, join_url, write_video
from tests.support.services import free_port, wait_until

QUESTION = {
    "prompt": "Wie verschieden?",
    "scale": {"min": 0, "max": 1, "step": 0.25, "high": "different"},
    "language": "de",
    "consent": "Wir speichern Ihre Antworten.",
    "survey": [{"name": "hand", "ask": "Welche Hand?", "choices": ["Links", "Rechts"]}],
}
SHOWN = ".pair:not([hidden])"
# The browser's own controls cannot be reached, so a click anywhere starts the next clip.
# Muted, it needs no sound device.
PLAY_ON_CLICK = f"""document.addEventListener("click", ({{ target }}) => {{
    const clips = [...document.querySelectorAll("{SHOWN} audio, {SHOWN} video")];
    const next = clips.find((clip) => !clip.played.length);
    if (target.closest("legend")) Object.assign(next, {{ muted: true }}).play();
}})"""
UNENDED = f"""return [...document.querySelectorAll("{SHOWN} audio, {SHOWN} video")]
    .filter((clip) => !clip.ended).length"""


def study(folder, **settings):
    (folder / "a.png").write_bytes(picture())
    clip(folder / "b.webm", sound="libopus", seconds=0.3)  # Sound alone.
    write_video(folder / "c.webm")
    rows = [("id", "media"), ("picture", "a.png"), ("sound", "b.webm"), ("video", "c.webm")]
    write_rows(folder / "mixed.csv", rows)
    usual = {"crowd": None, "estimator": "tri-exp", "pay": {"pairs_per_task": 3}}
    return hosted(folder, items="mixed.csv", question=QUESTION, **usual, **settings)


def assert_recorded(driver, sounds="1"):
    rows = driver.exported("trials.csv")
    assert [float(row["rating"]) for row in rows] == [0.25, 0.5, 0.75]
    plays = {(row[side], row[f"{side}_plays"]) for row in rows for side in ("first", "second")}
    assert plays == {("picture", "0"), ("sound", sounds), ("video", "1")}
    assert read_rows(driver.out / "participants/survey.csv")[0]["hand"] == "Rechts"


def assert_unheard_sound_can_be_skipped(engine):
    """Once the page has fetched it again, and even if that cancelled the error's event."""
    sound = f'document.querySelector("{SHOWN} audio")'
    engine.run("document.addEventListener('error', (e) => e.stopPropagation(), true)")
    engine.run(f"{sound}.onemptied = (e) => (e.target.title = 'fetched again')")
    engine.run(f"{sound}.play()")
    wait_until(lambda: engine.run(f"return {sound}.title && {sound}.readyState"))
    assert engine.has(f"{SHOWN} .skip:not([hidden]) ~ .scale:disabled")


@pytest.mark.parametrize("start", [engines.firefox, engines.webkit])
def test_a_whole_task_in_another_engine(tmp_path, tmp_path_factory, start):
    with start(tmp_path_factory.mktemp("home")) as engine, study(tmp_path) as driver:
        engine.open(join_url(driver.campaign))
        for control in ("[name=consent]", ".card button", ".stepped #next"):
            engine.click(control)
        engine.run(PLAY_ON_CLICK)
        for number, value in enumerate(("0.25", "0.5", "0.75"), 1):
            wait_until(lambda n=number: engine.has(f"{SHOWN} [name^=order][value='{n}']"))
            assert engine.has(f"{SHOWN} .scale:disabled")
            if start is engines.firefox and engine.has(f"{SHOWN} audio"):
                assert_unheard_sound_can_be_skipped(engine)
            while left := engine.run(UNENDED):
                engine.click(f"{SHOWN} legend")
                wait_until(lambda: engine.run(UNENDED) < left, seconds=30)
            engine.click(f"{SHOWN} .scale:enabled [value='{value}']")
        for control in ("#survey:not([hidden]) [value=Rechts]", "#next", "#send"):
            engine.click(control)
        wait_until(lambda: engine.has("#outcome"))
        assert "Ihre Antworten sind gespeichert." in engine.run("return document.body.innerText")
        assert_recorded(driver, "2" if start is engines.firefox else "1")


def test_a_whole_task_behind_a_proxy_with_https_and_a_path(tmp_path, tmp_path_factory, browser):
    outer, inner = free_port(), free_port()
    public = f"https://localhost:{outer}/study"
    platform = {"kind": "panel", "port": inner, "public_url": public, "proxies": ["127.0.0.1"]}
    site = f"handle_path /study/* {{\nreverse_proxy 127.0.0.1:{inner}\n}}"
    with (
        engines.caddy(tmp_path_factory.mktemp("home"), outer, site),
        study(tmp_path, platform=platform) as driver,
        browser.new_context(ignore_https_errors=True) as context,
    ):
        # A rater with another address than the proxy's, who claims a third.
        transport = httpx.HTTPTransport(verify=False, local_address="127.0.0.2")
        with httpx.Client(transport=transport, headers={"X-Forwarded-For": "192.0.2.1"}) as other:
            wait_until(
                lambda: other.get(f"{public}/healthz").text == "ok", ignoring=httpx.HTTPError
            )
            other.post(join_url(driver.campaign), data={"consent": "yes"})
        assert driver.rows(visits)[0].address == network_of(driver.platform.secret, "127.0.0.2")

        page, asked = context.new_page(), []
        page.on("request", lambda request: asked.append(request.url))
        page.goto(join_url(driver.campaign))
        page.get_by_role("checkbox").check()
        page.get_by_role("button", name="Starten").click()
        page.get_by_role("button", name="Beginnen").click()
        for number, text in enumerate(("0,25", "0,5", "0,75"), 1):
            expect(page.get_by_text(f"Paar {number} von 3")).to_be_visible()
            for each in page.locator(f"{SHOWN} :is(audio, video)").all():
                each.evaluate(PLAY_TO_END)
            page.get_by_role("radio", name=text).click()
        page.get_by_label("Rechts").check()
        page.get_by_role("button", name="Weiter").click()
        page.get_by_role("button", name="Antworten senden").click()
        expect(page.get_by_role("heading", name="Vielen Dank")).to_be_visible()
        assert [cookie["secure"] for cookie in context.cookies()] == [True]
        assert all(url.startswith((public, "data:")) for url in asked)
        assert_recorded(driver)
