"""The base of each estimator's options."""

from pydantic import BaseModel, ConfigDict


class EstimatorOptions(BaseModel):
    """A subclass's fields are keywords of `Study` and top-level keys of the campaign file."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )
