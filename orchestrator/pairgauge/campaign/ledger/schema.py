"""Making a table from the class that types its rows, so that each column is declared once."""

from dataclasses import dataclass
from types import NoneType, UnionType
from typing import Annotated, Any, Generic, Protocol, TypeVar, get_args, get_origin, get_type_hints

import sqlalchemy as sa

from pairgauge.campaign.ledger.database import upsert

metadata = sa.MetaData()

_TYPES = {int: sa.Integer, float: sa.Double, str: sa.Text, bool: sa.Boolean, bytes: sa.LargeBinary}


def refers(table: str) -> dict[str, Any]:
    """The annotation of a column that holds the id of a row in `table`."""
    return {"refers": f"{table}.id"}


KEY = {"primary_key": True}
UNIQUE = {"unique": True}
INDEXED = {"index": True}
BIG = {"type_": sa.BigInteger}
Cents = Annotated[int, BIG]


class Keyed(Protocol):
    """A campaign's row, whose primary key begins with the campaign."""

    campaign_id: Annotated[int, refers("campaigns"), KEY]


class Serial(Protocol):
    """A campaign's row, with an id of its own."""

    id: Annotated[int, KEY]
    campaign_id: Annotated[int, refers("campaigns")]


def table(name: str, row: type, *constraints: sa.schema.SchemaItem) -> sa.Table:
    """A table with a column for each annotated attribute of `row`.

    `| None` makes a column nullable, a class attribute is its default, and lists and mappings are
    stored as JSON. Dictionaries in `Annotated` are further arguments for `Column`.
    """
    columns = []
    for column, hint in get_type_hints(row, include_extras=True).items():
        kind, *extras = get_args(hint) if get_origin(hint) is Annotated else [hint]
        kinds = get_args(kind) if isinstance(kind, UnionType) else [kind]
        options: dict[str, Any] = {"type_": _TYPES.get(kinds[0], sa.JSON(none_as_null=True))}
        options |= {"nullable": NoneType in kinds, "default": getattr(row, column, None)}
        options |= {option: value for extra in extras for option, value in extra.items()}
        references = [sa.ForeignKey(options.pop("refers"))] if "refers" in options else []
        columns.append(sa.Column(column, options.pop("type_"), *references, **options))
    return sa.Table(name, metadata, *columns, *constraints)


@dataclass(frozen=True)
class State:
    """A row that each campaign has at most one of. Subclasses give every column a default."""

    campaign_id: Annotated[int, refers("campaigns"), KEY]


StateT = TypeVar("StateT", bound=State)


class StateTable(Generic[StateT]):
    """The table of one kind of `State`."""

    def __init__(self, name: str, state: type[StateT]) -> None:
        self._state, self.table = state, table(name, state)

    def read(self, connection: sa.Connection, campaign_id: int) -> StateT:
        """The campaign's row, or the defaults if none has been written."""
        row = connection.execute(self.table.select().filter_by(campaign_id=campaign_id)).first()
        return self._state(*row or [campaign_id])

    def write(self, connection: sa.Connection, campaign_id: int, **values: object) -> None:
        """Set these columns, and leave the others as they are."""
        insert = upsert(connection, self.table).values(campaign_id=campaign_id, **values)
        key = self.table.primary_key
        connection.execute(insert.on_conflict_do_update(index_elements=key, set_=values))
