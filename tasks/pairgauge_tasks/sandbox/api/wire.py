"""The protocol's value types and paging, which botocore leaves to the server to enforce."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, ConfigDict, Field, validate_call

from pairgauge.campaign.ledger.participation import ALIAS_PREFIX
from pairgauge_tasks.mturk.hit_type import REFUSED_CHARACTERS
from pairgauge_tasks.sandbox.market import Market, Row

Json = dict[str, Any]
Function = TypeVar("Function", bound=Callable[..., Json])
OPERATIONS: dict[str, Callable[..., Json]] = {}
LAST_NUMBER = 2**63 - 1


def _supported(text: str) -> str:
    if REFUSED_CHARACTERS.search(text):
        raise ValueError("contains an unsupported character")
    return text


Text = Annotated[str, AfterValidator(_supported)]
Id = Annotated[str, Field(pattern=r"^[A-Z0-9]{1,64}$")]
WorkerId = Annotated[str, Field(pattern=r"^A[A-Z0-9]{1,63}$")]
PayeeId = Annotated[str, Field(pattern=rf"^(A[A-Z0-9]{{1,63}}|{ALIAS_PREFIX}[0-9a-f]+)$")]
"""An erased worker can still be paid."""
Dollars = Annotated[str, Field(pattern=r"^[0-9]+(\.)?[0-9]{0,2}$", max_length=12)]
RequestToken = Annotated[str, Field(min_length=1, max_length=64)]
PageToken = Annotated[str, Field(pattern=r"^p[0-9]{1,18}$")]
PageSize = Annotated[int, Field(ge=1, le=100)]
Feedback = Annotated[Text, Field(max_length=1024)]


def operation(function: Function) -> Function:
    checked = validate_call(config=ConfigDict(arbitrary_types_allowed=True))
    OPERATIONS[function.__name__] = checked(function)
    return function


def page(
    market: Market,
    field: str,
    show: Callable[[Row], Json],
    query: str,
    values: Sequence[object],
    token: str | None,
    size: int,
    newest_first: bool = False,
) -> Json:
    """Even the last page with results has a token, and only an empty page ends the listing."""
    after = int(token[1:]) if token else LAST_NUMBER if newest_first else 0
    rest = "number < ? ORDER BY number DESC" if newest_first else "number > ? ORDER BY number"
    rows = market.run(f"{query} AND {rest} LIMIT ?", *values, after, size).fetchall()
    more = {"NextToken": f"p{rows[-1]['number']}"} if rows else {}
    return {"NumResults": len(rows), field: [show(row) for row in rows], **more}
