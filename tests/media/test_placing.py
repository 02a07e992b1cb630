"""Media must be of the kind that its column says."""

import json
from pathlib import Path

import pytest

from pairgauge import InputError
from pairgauge.campaign.setup.enrolment import differences
from pairgauge.campaign.setup.spec import CampaignSpec
from pairgauge_tasks.platforms import platform_type
from tests.support.campaigns import Driver, write_campaign
from tests.support.media import clip


def campaign(**media):
    Path("i.json").write_text(json.dumps([{"id": "a", **media}, {"id": "b"}, {"id": "c"}]))
    return write_campaign(".", items="i.json", crowd=None, platform="panel")


@pytest.mark.parametrize("column", ["audio", "video", "media"])
@pytest.mark.parametrize(("name", "codec"), [("a.webm", "libopus"), ("a.mp4", "aac")])
def test_a_clip_with_no_pictures_is_audio_in_any_column(column, name, codec):
    clip(name, sound=codec)
    path = campaign(**{column: name})
    driver = Driver(path)
    item = driver.campaign.items[0]
    assert (item.audio.endswith(Path(name).suffix), item.video) == (True, "")
    resumed = CampaignSpec.read(path, platform_type, driver.campaign.items)
    assert differences(driver.campaign, resumed) == []
    driver.ledger.close()


@pytest.mark.parametrize(
    ("media", "message"),
    [
        ({"audio": "film.webm"}, "has pictures too"),
        ({"video": "https://example.org/a.OGV?signature=1"}, r"is a \.ogv file"),
        ({"video": "https://example.org/a.avi#t=3"}, r"is a \.avi file"),
        ({"image": "https://example.org/scan.tiff"}, r"is a \.tiff file"),
        ({"video": "https://example.org/a.mp3"}, "not every browser shows as video"),
    ],
)
def test_media_that_its_player_cannot_show_is_refused(media, message):
    clip("film.webm", sound="libopus", video="libvpx")
    with pytest.raises(InputError, match=rf"i\.json.*{message}"):
        CampaignSpec.read(campaign(**media), platform_type)


@pytest.mark.parametrize("url", ["https://example.org/a.webm", "https://example.org/get.php?id=1"])
def test_a_link_that_may_be_sound_is_taken_as_it_is(url):
    assert CampaignSpec.read(campaign(audio=url), platform_type).items[0].audio == url
