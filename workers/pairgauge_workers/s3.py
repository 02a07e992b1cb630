"""Copying results to S3."""

from pathlib import Path

import boto3
from boto3.exceptions import Boto3Error
from botocore.exceptions import BotoCoreError, ClientError

from pairgauge.errors import PairgaugeError


def upload_folder(folder: Path, url: str) -> None:
    """summary.json goes last, so that a reader who finds it finds the rest."""
    bucket, _, prefix = url.removeprefix("s3://").partition("/")
    files = filter(Path.is_file, folder.rglob("[!.]*"))
    try:
        client = boto3.client("s3")
        for file in sorted(files, key=lambda file: file.name == "summary.json"):
            key = f"{prefix.strip('/')}/{file.relative_to(folder).as_posix()}"
            client.upload_file(str(file), bucket, key.lstrip("/"))
    except (Boto3Error, BotoCoreError, ClientError) as error:
        raise PairgaugeError(f"Could not write to {url}: {error}") from None
