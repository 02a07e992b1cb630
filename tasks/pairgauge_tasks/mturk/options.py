"""The keys of the platforms that post HITs: `mturk`, and `sandbox` for our own server."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from pairgauge.campaign.config.model import Config
from pairgauge.campaign.config.platform import PlatformOptions
from pairgauge.campaign.config.section import Section, Url

AMAZON_SANDBOX = "https://mturk-requester-sandbox.us-east-1.amazonaws.com"
Locale = Annotated[str, StringConstraints(to_upper=True, pattern=r"^[A-Za-z]{2}(-[A-Za-z]{2})?$")]
Comparator = Literal[
    "Exists",
    "DoesNotExist",
    "EqualTo",
    "NotEqualTo",
    "LessThan",
    "LessThanOrEqualTo",
    "GreaterThan",
    "GreaterThanOrEqualTo",
    "In",
    "NotIn",
]
Score = Annotated[int, Field(ge=-(2**31), lt=2**31)]


class CustomQualification(Section):
    """A requirement on a qualification type, by its id."""

    id: str = Field(pattern=r"^[A-Z0-9]{1,64}$")
    comparator: Comparator = "Exists"
    values: tuple[Score, ...] = Field(default=(), max_length=15)

    @model_validator(mode="after")
    def _has_the_values_to_compare(self) -> Self:
        if self.comparator in ("Exists", "DoesNotExist"):
            if self.values:
                raise ValueError(f"{self.comparator} takes no values")
        elif not self.values:
            raise ValueError(f"{self.comparator} needs values, like values: [1]")
        elif len(self.values) > 1 and self.comparator not in ("In", "NotIn"):
            raise ValueError(f"{self.comparator} takes one value")
        return self


class Qualifications(Section):
    """Who may accept a HIT. All of them must hold."""

    locales: tuple[Locale, ...] = Field(default=(), max_length=30)
    """Countries such as GB, or states such as US-MN."""
    min_approval_percent: int | None = Field(default=None, ge=0, le=100)
    min_approved: int | None = Field(default=None, ge=0, le=1_000_000)
    """The fewest approved assignments that a rater must have."""
    adult: bool = False
    """Only raters who have agreed to see adult content."""
    masters: bool = False
    """Only Masters, for a further fee of 5%."""
    custom: tuple[CustomQualification, ...] = ()


class _Shared(PlatformOptions):
    FIXED = ("endpoint", "qualifications.masters")

    lifetime_minutes: float = Field(default=24 * 60, ge=0.5, le=525_600)
    """A HIT that nobody takes in this time is withdrawn and planned again."""
    auto_approve_days: float = Field(default=3, ge=0, le=30)
    """When the platform pays by itself, should the campaign not be running."""
    description: str | None = Field(default=None, min_length=1, max_length=2000)
    """Shown in the list of HITs. By default the prompt and the number of pairs."""
    keywords: str = Field(default="similarity, rating, comparison", max_length=1000)
    qualifications: Qualifications = Qualifications()
    calls_per_second: float | None = Field(default=None, ge=0.5, le=10_000)
    """Shared by every process. By default 5, and no limit on loopback."""
    concurrency: int = Field(default=16, ge=1, le=64)
    """How many calls one process makes at once."""


class MTurkOptions(_Shared):
    """The `platform` section for an MTurk endpoint."""

    endpoint: Url = AMAZON_SANDBOX
    bucket: str | None = Field(default=None, pattern=r"^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$")
    """The S3 bucket that local media is copied to. It can stay private."""
    bucket_endpoint: Url | None = None
    """For a store other than Amazon's S3."""


class SandboxOptions(_Shared):
    """The `platform` section for the local sandbox."""

    # Not keys: the server is always on this machine, and holds the media itself.
    endpoint: ClassVar[str] = "http://127.0.0.1"
    bucket: ClassVar[None] = None
    bucket_endpoint: ClassVar[None] = None

    ids_only: bool = False
    """HITs name the items but do not show them, so that items too long for a HIT can be tried."""


HitOptions = MTurkOptions | SandboxOptions


def hit_options(config: Config) -> HitOptions:
    return (MTurkOptions if config.platform.kind == "mturk" else SandboxOptions).of(config.platform)
