"""Links to local media: presigned ones to S3, or paths on our sandbox's worker site."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from botocore.exceptions import BotoCoreError, ClientError

from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.platform import DeclinedError
from pairgauge.errors import InputError
from pairgauge.media import media_type, without_metadata
from pairgauge_tasks.mturk.endpoints import REGION, is_loopback, open_s3, open_session

LINK_SECONDS = 7 * 86_400
"""The longest that S3 allows."""


def sandbox_link(name: str) -> str:
    """A path alone, because the sandbox's port differs from one process to the next."""
    return f"/media/{name}"


def longest_link(bucket: str, endpoint: str | None) -> str:
    """A stand-in that is at least as long as any presigned link, for sizing a page offline."""
    address = f"{endpoint or 'https://s3.ap-southeast-1.amazonaws.com'}/{bucket}/{_key('0' * 72)}"
    return f"{address}?{'&'.join(['X-Amz-Parameter=' + '0' * 32] * 6)}"


def _key(name: str) -> str:
    # A bucket may hold the same name directly under pairgauge/, with its metadata.
    return f"pairgauge/media/{name}"


class Bucket:
    """The S3 bucket to which a campaign's local media is copied."""

    def __init__(self, campaign: Campaign, name: str, endpoint: str | None) -> None:
        self._campaign = campaign
        self._name = name
        self._stored: set[str] = set()
        session = open_session(endpoint)
        credentials = session.get_credentials()
        if credentials and credentials.token and not (endpoint and is_loopback(endpoint)):
            raise InputError(
                "These AWS credentials are temporary, and links to media would stop working with "
                "them, while HITs are still on offer. Use an access key, or give media as URLs."
            )
        with self._explained():
            # A link is valid only if it is signed for the bucket's own region.
            found = open_s3(session, endpoint, 1).head_bucket(Bucket=name)
        self._s3: Any = open_s3(session, endpoint, 64, found.get("BucketRegion", REGION))

    def link(self, name: str) -> str:
        """Uploads the file, unless the bucket has it. Its name is a digest of its content."""
        where = {"Bucket": self._name, "Key": _key(name)}
        with self._explained():
            if name not in self._stored and not self._has(where):
                content = without_metadata(name, self._campaign.read_media(name) or b"")
                self._s3.put_object(**where, Body=content, ContentType=media_type(name))
            self._stored.add(name)
            return str(self._s3.generate_presigned_url("get_object", where, LINK_SECONDS))

    def _has(self, where: dict[str, str]) -> bool:
        try:
            self._s3.head_object(**where)
        except ClientError as error:
            if error.response["ResponseMetadata"]["HTTPStatusCode"] == 404:
                return False
            raise
        return True

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (BotoCoreError, ClientError) as error:
            raise DeclinedError(
                f"Cannot use the bucket {self._name!r}: {error}. It must exist, and allow "
                "s3:ListBucket, s3:GetObject and s3:PutObject."
            ) from None
