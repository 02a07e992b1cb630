"""HIT types and their qualification requirements."""

import hashlib
import json
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_pascal

from pairgauge.money import to_cents, to_decimal
from pairgauge_tasks.mturk.hit_type import LOCALE
from pairgauge_tasks.mturk.options import Comparator
from pairgauge_tasks.sandbox.api.qualifications import find_type
from pairgauge_tasks.sandbox.api.wire import Dollars, Json, Text, operation
from pairgauge_tasks.sandbox.eligibility import ORDERINGS, SYSTEM_SCORES, is_assumed
from pairgauge_tasks.sandbox.market import Market

Seconds = Annotated[int, Field(ge=30, le=31_536_000)]
LONGEST_APPROVAL_DELAY = 2_592_000


class Shape(BaseModel):
    """A structure of the MTurk API, with its names in Pascal case."""

    model_config = ConfigDict(alias_generator=to_pascal, extra="forbid")


class Locale(Shape):
    """A country, or a subdivision of one."""

    country: str = Field(min_length=2, max_length=2)
    subdivision: str | None = Field(None, min_length=2, max_length=2)


class Requirement(Shape):
    """A HIT's qualification requirement."""

    qualification_type_id: str
    comparator: Comparator
    integer_values: list[int] | None = Field(None, max_length=15)
    locale_values: list[Locale] | None = Field(None, max_length=30)
    required_to_preview: bool | None = None
    actions_guarded: Literal["Accept", "PreviewAndAccept", "DiscoverPreviewAndAccept"] | None = None

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.required_to_preview is not None and self.actions_guarded:
            raise ValueError("ActionsGuarded cannot be combined with RequiredToPreview")
        counts = len(self.integer_values or ()), len(self.locale_values or ())
        by_locale = self.qualification_type_id == LOCALE
        values, strays = reversed(counts) if by_locale else counts
        if self.comparator in ("Exists", "DoesNotExist"):
            fits = values == 0
        else:
            fits = values >= 1 if self.comparator in ("In", "NotIn") else values == 1
        if strays or not fits or (by_locale and self.comparator in ORDERINGS):
            raise ValueError(f"the values do not suit the comparator {self.comparator}")
        return self


@operation
def create_hit_type(
    market: Market,
    /,
    *,
    title: Annotated[Text, Field(min_length=1, max_length=128)],
    description: Annotated[Text, Field(min_length=1, max_length=2000)],
    reward: Dollars,
    assignment_duration_in_seconds: Seconds,
    keywords: Annotated[Text, Field(max_length=1000)] = "",
    auto_approval_delay_in_seconds: Annotated[
        int, Field(ge=0, le=LONGEST_APPROVAL_DELAY)
    ] = LONGEST_APPROVAL_DELAY,
    qualification_requirements: Annotated[tuple[Requirement, ...], Field(max_length=10)] = (),
) -> Json:
    for wanted in qualification_requirements:
        type_id = wanted.qualification_type_id
        if type_id not in (LOCALE, *SYSTEM_SCORES) and not is_assumed(market, type_id):
            find_type(market, type_id)
    properties = json.dumps(
        {
            "Title": title,
            "Description": description,
            "Keywords": keywords,
            "Reward": to_decimal(to_cents(reward)),
            "AssignmentDurationInSeconds": assignment_duration_in_seconds,
            "AutoApprovalDelayInSeconds": auto_approval_delay_in_seconds,
            "QualificationRequirements": [
                wanted.model_dump(by_alias=True, exclude_none=True)
                for wanted in qualification_requirements
            ],
        }
    )
    type_id = hashlib.sha256(properties.encode()).hexdigest()[:30].upper()
    terms = to_cents(reward), assignment_duration_in_seconds, auto_approval_delay_in_seconds
    market.run(
        "INSERT OR IGNORE INTO hit_types VALUES (?, ?, ?, ?, ?)", type_id, *terms, properties
    )
    return {"HITTypeId": type_id}
