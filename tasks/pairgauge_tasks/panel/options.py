"""The panel's keys in the campaign file."""

import re
from collections import Counter
from typing import Annotated, Any, Self

from pydantic import Field, StringConstraints, ValidationInfo, field_validator, model_validator

from pairgauge.campaign.config.section import Url
from pairgauge.errors import InputError
from pairgauge.language import PLACEHOLDER
from pairgauge_tasks.page.options import PageOptions

MAX_INVITATIONS = 10_000
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]
MAX_PARAMETERS = 20
Parameter = Annotated[str, StringConstraints(pattern=r"^[A-Za-z][A-Za-z0-9_]{0,39}$")]
NONE = "none"
_NAMES_A_PERSON = re.compile(
    r"(?i)(p|u|sona|prolific_?p?|participant|subject|student|user|worker|rater)?_?(id)?|survey_?code"
).fullmatch


class PanelOptions(PageOptions):
    """The `platform` section for your own panel."""

    FIXED = ("person_parameter",)

    invitations: list[Name] = Field([], max_length=MAX_INVITATIONS)
    """Names, or how many people. Each gets a personal link, and there is no open one."""
    currency: str = Field("$", max_length=5)
    """The sign that is shown before amounts."""
    arrivals_per_address: int = Field(300, ge=1)
    """The most newcomers that the open link admits from one address in ten minutes."""
    link_parameters: tuple[Parameter, ...] = Field((), max_length=MAX_PARAMETERS)
    """The parameters of a rater's link that are recorded, as `id` is in `?id=123`."""
    redirect: Url | None = None
    """Where the last page sends a rater. {name} is a link's parameter, and {code} their code."""
    person_parameter: Parameter | None = Field(None, validate_default=True)
    """The link's parameter that says who the person is, in whichever browser, or none. By default
    the id that goes back with the redirect."""

    @field_validator("invitations", mode="before", json_schema_input_type=list[Name] | int)
    @classmethod
    def _a_number_invites_guests(cls, given: Any) -> Any:
        if isinstance(given, list):
            return given
        if not (str(given).isdecimal() and 0 < int(given) <= MAX_INVITATIONS):
            raise ValueError(f"give a list of names, or a number from 1 to {MAX_INVITATIONS:,}")
        return [f"guest-{number:03}" for number in range(1, int(given) + 1)]

    @field_validator("invitations")
    @classmethod
    def _names_differ(cls, names: list[str]) -> list[str]:
        for name, count in Counter(names).items():
            if count > 1:
                raise ValueError(f"{name!r} is invited twice. Give each person their own name")
        return names

    @field_validator("person_parameter")
    @classmethod
    def _a_credited_id_is_one_person(cls, given: str | None, info: ValidationInfo) -> str | None:
        """Not any parameter will do: one that a class shares would make them all one person."""
        placeholders = PLACEHOLDER.findall(info.data.get("redirect") or "")
        sent = [name for name in info.data.get("link_parameters", ()) if name in placeholders]
        if given or not sent or info.data.get("invitations"):
            return given
        if len(ids := list(filter(_NAMES_A_PERSON, sent))) != 1:
            raise ValueError(
                f"say which of {', '.join(sent)} is a person's own id, as in person_parameter: "
                f"{sent[0]}. If people share them all, write person_parameter: {NONE}"
            )
        return str(ids[0])

    @model_validator(mode="after")
    def _redirect_can_be_filled_in(self) -> Self:
        if taken := {"worker", "rater"}.intersection(self.link_parameters):
            raise ValueError(f"link_parameters cannot have {min(taken)!r}, which names a column")
        if (name := self.identifier) and name not in self.link_parameters:
            raise ValueError(f"person_parameter is {name}. Add {name} to link_parameters")
        if name and self.invitations:
            raise ValueError("an invitation says who a person is, so leave out person_parameter")
        if "{" in (self.redirect or "//").split("/")[2].partition("?")[0]:
            raise ValueError("redirect must name its host in full, with no {parameter} in it")
        for name in PLACEHOLDER.findall(self.redirect or ""):
            if name not in (*self.link_parameters, "code"):
                raise ValueError(f"redirect has {{{name}}}. Add {name} to link_parameters")
        return self

    @property
    def identifier(self) -> str | None:
        """The parameter of the open link that says who a rater is."""
        return None if self.person_parameter == NONE else self.person_parameter

    @property
    def names_people(self) -> bool:
        """Whether a rater's link says who they are."""
        return bool(self.invitations or self.identifier)

    def check_change(self, before: Self) -> None:
        """Raises InputError if a campaign that started with `before` may not go on with these."""
        if before.invitations and not self.invitations:
            raise InputError(
                "platform.invitations is empty or missing, which would turn this invited study "
                "into an open link. Keep at least one name. `pairgauge pause` keeps everybody out."
            )
