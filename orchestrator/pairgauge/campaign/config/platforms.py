"""The `platform` section: where the questions go."""

from typing import Annotated, Literal

from pydantic import Field

from pairgauge.campaign.config.section import PlatformSection

AMAZON_SANDBOX = "https://mturk-requester-sandbox.us-east-1.amazonaws.com"
Url = Annotated[str, Field(pattern=r"^https?://[^\s/@]+(/\S*)?$")]


class HitOptions(PlatformSection):
    lifetime_minutes: float = Field(24 * 60, ge=0.5, le=525_600)
    """A HIT that nobody takes in this time is withdrawn and planned again."""


class MTurkOptions(HitOptions):
    FIXED = ("endpoint",)

    kind: Literal["mturk"]
    endpoint: Url = AMAZON_SANDBOX


class SandboxOptions(HitOptions):
    kind: Literal["sandbox"]
