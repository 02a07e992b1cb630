"""What every section of a campaign file has in common."""

from decimal import Decimal
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationInfo


class Section(BaseModel):
    """A part of a campaign file. It is frozen, and refuses unknown keys."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )


def _beside_the_file(path: Path, info: ValidationInfo) -> Path:
    folder: Path | None = (info.context or {}).get("folder")
    if folder is None:
        return path
    try:
        path = (folder / path.expanduser()).resolve()
        path.exists()  # Raises for a name that is too long.
    except (OSError, RuntimeError) as error:
        raise ValueError(f"this path cannot be used ({str(error)[:200]})") from None
    return path


FilePath = Annotated[Path, AfterValidator(_beside_the_file)]
Amount = Annotated[Decimal, Field(ge=0, le=10_000_000, decimal_places=2)]
Url = Annotated[str, Field(pattern=r"^https?://[^\s/@]+(/\S*)?$")]
Probability = Annotated[float, Field(ge=0, le=1)]
