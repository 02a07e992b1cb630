"""A question that each rater is asked once, about themselves."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from pairgauge.campaign.config.section import Section
from pairgauge.scale import format_number, parse_number

MAX_TEXT_LENGTH = 2000
"""Of a text answer or a comment."""
Line = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^[^\r\n]{1,200}$")]


class SurveyQuestion(Section):
    """A question about the rater."""

    name: str = Field(pattern=r"^[A-Za-z][A-Za-z0-9_]{0,39}$")
    """Its column in participants/survey.csv."""
    ask: str = Field(min_length=1, max_length=1000)
    type: Literal["choice", "number", "text"] = "text"
    """By default `choice` with `choices`, `number` with `min` or `max`, and otherwise `text`."""
    choices: tuple[Line, ...] = Field((), max_length=250)
    min: float | None = None
    max: float | None = None
    required: bool = False

    @model_validator(mode="before")
    @classmethod
    def _fill_in_type(cls, data: Any) -> Any:
        if isinstance(data, dict) and data.keys() & {"choices", "min", "max"}:
            return {"type": "choice" if "choices" in data else "number", **data}
        return data

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if self.type == "choice" and not 2 <= len(set(self.choices)) == len(self.choices):
            raise ValueError("give two or more choices, all different")
        if self.choices and self.type != "choice":
            raise ValueError(f"a {self.type} question takes no choices")
        if (self.min, self.max) != (None, None) and self.type != "number":
            raise ValueError(f"a {self.type} question takes no min or max")
        if self.min is not None and self.max is not None and self.min >= self.max:
            raise ValueError("min must be below max")
        return self

    def read(self, typed: str) -> str:
        """The answer as it is stored, or "" for none. Raises ValueError if it is not allowed."""
        if not (text := typed.strip()):
            if self.required:
                raise ValueError(f"{self.name} needs an answer.")
            return ""
        if self.type == "choice" and text not in self.choices:
            raise ValueError(f"{self.name} has no such choice.")
        if self.type != "number":
            return text[:MAX_TEXT_LENGTH]
        number = parse_number(text)
        too_low = self.min is not None and number < self.min
        if too_low or (self.max is not None and number > self.max):
            raise ValueError(f"{self.name} is out of range.")
        return format_number(number)
