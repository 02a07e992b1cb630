"""One campaign in a ledger."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from sqlalchemy import URL, ColumnElement, Connection, Executable, Table, bindparam, func, select

from pairgauge.campaign.config.model import Config
from pairgauge.campaign.ledger import tables
from pairgauge.campaign.ledger.database import Ledger
from pairgauge.campaign.ledger.tables import CampaignRow, campaigns, changes
from pairgauge.errors import InputError
from pairgauge.items import Item

_ROW = select(*(column for column in campaigns.c if column.name != "config")).where(
    campaigns.c.id == bindparam("id")
)
# Stored in place of a path, so that the folder follows the ledger when it is copied or moved.
_BESIDE_LEDGER = "."


class LedgerWithFolder(Ledger):
    """A ledger as a command opened it: the folder given to the command overrides the stored one.

    That holds for the campaign called `name`, or with no name for all of them.
    """

    def __init__(self, url: URL, folder: Path, name: str | None = None) -> None:
        super().__init__(url)
        self.folder = folder.resolve()
        self.name = name


@dataclass(frozen=True)
class Campaign:
    """The settings as they were at `revision`. State and totals are read from the ledger."""

    ledger: Ledger
    id: int
    key: str
    """Random, and the root of every request token."""
    revision: int
    config: Config
    folder: Path
    """Where the results, the log and the platform's files go."""

    @classmethod
    def load(cls, ledger: Ledger, campaign_id: int) -> "Campaign":
        with ledger.read() as connection:
            row = connection.execute(select(campaigns).where(campaigns.c.id == campaign_id)).one()
        folder = _given_folder(ledger, row) or _stored_folder(ledger, row)
        config = Config.model_validate(row.config)
        return cls(ledger, row.id, row.key, row.revision, config, folder / (row.subfolder or ""))

    @classmethod
    def find(cls, ledger: Ledger, name: str) -> "Campaign | None":
        with ledger.read() as connection:
            found = connection.scalar(select(campaigns.c.id).where(campaigns.c.name == name))
        return None if found is None else cls.load(ledger, found)

    @classmethod
    def all(cls, ledger: Ledger) -> list["Campaign"]:
        with ledger.read() as connection:
            ids = connection.scalars(select(campaigns.c.id).order_by(campaigns.c.id)).all()
        return [cls.load(ledger, campaign_id) for campaign_id in ids]

    @property
    def base_folder(self) -> Path:
        """The folder that `--out` names, of which `folder` may be a subfolder."""
        depth = len(Path(self.peek().subfolder or "").parts)
        return self.folder.parents[depth - 1] if depth else self.folder

    def check_folder(self) -> None:
        """Raises InputError if the command gave it the folder of another campaign in the ledger."""
        if not (isinstance(self.ledger, LedgerWithFolder) and self.ledger.name):
            return
        own = _stored_folder(self.ledger, self.peek())
        for other in () if own == self.ledger.folder else self.all(self.ledger):
            if other.id != self.id and other.folder == self.folder:
                raise InputError(
                    f"{self.folder} has the results of the campaign {other.config.name!r}. Leave "
                    f"out --out to keep this one's in {own}, or give another folder."
                )

    def task_token(self, number: int) -> str:
        return f"{self.key}-{number}"

    def task_number(self, token: str) -> int | None:
        """None unless the token is one of this campaign's."""
        key, _, number = token.rpartition("-")
        return int(number) if key == self.key and number.isdecimal() else None

    def refreshed(self) -> "Campaign":
        """This campaign, or a newer one if its settings or items have changed."""
        return self if self.peek().revision == self.revision else self.load(self.ledger, self.id)

    def store_folder(self, connection: Connection) -> None:
        """Record the folder that the command was given, for workers that are given none."""
        row = self.row(connection)
        if (given := _given_folder(self.ledger, row)) is None:
            return
        beside = self.ledger.file is not None and self.ledger.file.parent == given
        self.update(connection, folder=_BESIDE_LEDGER if beside else str(given))
        if given != _stored_folder(self.ledger, row):
            self.update(connection, revision=row.revision + 1)
            self.record_change(connection, f"folder: {given}")

    @cached_property
    def items(self) -> Sequence[Item]:
        """Local media is named as `read_media` knows it. Items are only ever appended."""
        query = select(tables.items.c.item).where(tables.items.c.campaign_id == self.id)
        with self.ledger.read() as connection:
            return [Item(**item) for item in connection.scalars(query.order_by("position"))]

    @cached_property
    def media_names(self) -> set[str]:
        """The names of the items' local media, as `read_media` takes them."""
        return {name for item in self.items for name in item.local_media.values()}

    def read_media(self, name: str) -> bytes | None:
        media = tables.media.c
        query = select(media.content).where(media.campaign_id == self.id, media.name == name)
        with self.ledger.read() as connection:
            content: bytes | None = connection.scalar(query)
        return content

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction that has the campaign to itself."""
        with self.ledger.write(self._lock) as connection:
            yield connection

    @cached_property
    def _lock(self) -> Executable:
        return select(campaigns.c.id).where(campaigns.c.id == self.id).with_for_update()

    def row(self, connection: Connection) -> CampaignRow:
        """The state and the running totals."""
        return connection.execute(_ROW, {"id": self.id}).one()

    def peek(self) -> CampaignRow:
        """`row`, outside any transaction."""
        with self.ledger.read() as connection:
            return self.row(connection)

    def count(self, connection: Connection, table: Table, *where: ColumnElement[bool]) -> int:
        """How many of the campaign's rows in `table` meet these conditions."""
        query = select(func.count()).where(table.c.campaign_id == self.id, *where)
        return connection.execute(query).scalar_one()

    def update(self, connection: Connection, **values: Any) -> None:
        connection.execute(campaigns.update().where(campaigns.c.id == self.id).values(values))

    def record_change(self, connection: Connection, what: str) -> None:
        connection.execute(changes.insert().values(campaign_id=self.id, at=time.time(), what=what))


def _given_folder(ledger: Ledger, row: CampaignRow) -> Path | None:
    if isinstance(ledger, LedgerWithFolder) and ledger.name in (None, row.name):
        return ledger.folder
    return None


def _stored_folder(ledger: Ledger, row: CampaignRow) -> Path:
    return ledger.file.parent if ledger.file and row.folder == _BESIDE_LEDGER else Path(row.folder)
