"""The panel's keys in the campaign file."""

from collections import Counter
from typing import Annotated, Any, Self

from pydantic import Field, StringConstraints, field_validator

from pairgauge.errors import InputError
from pairgauge_tasks.page.options import PageOptions

MAX_INVITATIONS = 10_000
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]


class PanelOptions(PageOptions):
    invitations: list[Name] = Field([], max_length=MAX_INVITATIONS)
    """Names, or how many people. Each gets a personal link, and there is no open one."""
    currency: str = Field("$", max_length=5)
    """The sign that is shown before amounts."""
    arrivals_per_address: int = Field(300, ge=1)
    """The most newcomers that the open link admits from one address in ten minutes."""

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

    def check_change(self, before: Self) -> None:
        """Raises InputError if a campaign that started with `before` may not go on with these."""
        if before.invitations and not self.invitations:
            raise InputError(
                "platform.invitations is empty or missing, which would turn this invited study "
                "into an open link. Keep at least one name. `pairgauge pause` keeps everybody out."
            )
