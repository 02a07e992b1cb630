"""Local media on its way to raters, with moto standing in for S3."""

import html
import re
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import boto3
import httpx
import pytest
from moto.server import ThreadedMotoServer

from pairgauge.campaign.platform import PlatformError
from pairgauge.errors import InputError
from pairgauge.media import without_metadata
from pairgauge_tasks.mturk.endpoints import open_s3, open_session
from pairgauge_tasks.mturk.media import Bucket, longest_link
from pairgauge_tasks.sandbox.server import create_app
from pairgauge_tasks.serving import Server
from tests.support.campaigns import Driver, write_campaign, write_rows
from tests.support.media import SECRET, tagged_picture
from tests.support.sandbox import check_books, new_state

PICTURES = {f"p{n}": tagged_picture("WEBP", seed=n) for n in range(4)}


@pytest.fixture(scope="module")
def s3_url():
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    yield f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    server.stop()


@pytest.fixture
def start(tmp_path):
    with Server(create_app(new_state(write_campaign(tmp_path), "state"))) as server:

        def with_pictures(**options):
            platform = {"kind": "mturk", "endpoint": server.url, **options}
            path = write_campaign(
                tmp_path, platform=platform, estimator="tri-exp", budget={"answers": 20}
            )
            for name, picture in PICTURES.items():
                Path(f"{name}.webp").write_bytes(picture)
            write_rows("items.csv", [("id", "image"), *((n, f"{n}.webp") for n in PICTURES)])
            return Driver(path)

        yield with_pictures


def test_media_goes_to_s3_behind_links_that_outlive_the_hit(start, s3_url):
    s3 = boto3.client("s3", endpoint_url=s3_url, region_name="eu-west-2")
    s3.create_bucket(Bucket="media", CreateBucketConfiguration={"LocationConstraint": "eu-west-2"})
    driver = start(bucket="media", bucket_endpoint=s3_url)
    assert s3.list_objects_v2(Bucket="media")["KeyCount"] == 4
    driver.finish()
    hit = check_books(driver.campaign, "state").hits[0]
    links = [html.unescape(link) for link in re.findall(r'<img src="(.*?)"', hit["Question"])]
    with httpx.Client(trust_env=False) as web:
        replies = [web.get(link) for link in links]
        assert web.get(links[0].partition("?")[0]).status_code == 403
    served = [without_metadata("a.webp", picture) for picture in PICTURES.values()]
    assert [reply.content for reply in replies] == served
    assert SECRET not in replies[0].content
    assert replies[0].headers["Content-Type"] == "image/webp"
    signed = parse_qs(urlsplit(links[0]).query)
    lifetime = (hit["Expiration"] - hit["CreationTime"]).total_seconds()
    assert int(signed["X-Amz-Expires"][0]) > lifetime + hit["AssignmentDurationInSeconds"]
    assert "/eu-west-2/" in signed["X-Amz-Credential"][0]
    assert len(links[0]) + len("AKIA0123456789ABCDEF") < len(longest_link("media", s3_url))


@pytest.mark.parametrize(
    ("bucket", "endpoint", "start_of_link"),
    [
        ("media", None, "https://media.s3.eu-south-2.amazonaws.com/key?"),
        ("my.media", None, "https://s3.eu-south-2.amazonaws.com/my.media/key?"),
        ("media", "https://store.invalid", "https://store.invalid/media/key?"),
    ],
)
def test_links_name_the_buckets_own_region(bucket, endpoint, start_of_link, monkeypatch):
    monkeypatch.setattr("botocore.httpsession.URLLib3Session.send", pytest.fail)
    client = open_s3(open_session(endpoint), endpoint, 1, "eu-south-2")
    link = client.generate_presigned_url("get_object", {"Bucket": bucket, "Key": "key"})
    assert link.startswith(start_of_link)


def test_a_missing_bucket_is_found_before_anything_is_posted(start, s3_url):
    with pytest.raises(PlatformError, match="Cannot use the bucket 'absent'"):
        start(bucket="absent", bucket_endpoint=s3_url)


def test_credentials_that_would_expire_before_the_links_are_refused(monkeypatch):
    monkeypatch.setenv("AWS_SESSION_TOKEN", "dummy")
    monkeypatch.setattr("botocore.httpsession.URLLib3Session.send", pytest.fail)
    with pytest.raises(InputError, match="temporary"):
        Bucket(None, "media", "https://store.invalid")


def test_a_loopback_endpoint_needs_no_bucket(start):
    driver = start()
    driver.finish()
    assert '<img src="/media/' in check_books(driver.campaign, "state").hits[0]["Question"]
