"""The sandbox's folder: a SQLite database that several processes share, and the items' media."""

import hashlib
import os
import sqlite3
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from importlib.resources import files
from pathlib import Path
from weakref import WeakSet

from filelock import FileLock
from pydantic import AliasChoices, BaseModel, Field

from pairgauge.campaign.config.crowd import Crowd
from pairgauge.campaign.config.model import Config
from pairgauge.campaign.ledger.database import purge_sqlite, require_sqlite
from pairgauge.errors import InputError, PairgaugeError
from pairgauge.questions import kind_type
from pairgauge.scale import Scale
from pairgauge_tasks.crowd.beliefs import Beliefs
from pairgauge_tasks.crowd.raters import SimulatedRaters
from pairgauge_tasks.mturk.options import Qualifications

DATABASE = "sandbox.sqlite"
FORMAT = 1
OPENING_BALANCE = 1_000_000

_lock = threading.Lock()
_states: "WeakSet[State]" = WeakSet()


class Setting(BaseModel):
    """The part of a campaign file that the simulated raters need."""

    crowd: Crowd
    scale: Scale
    kind: str | bool = Field(validation_alias=AliasChoices("kind", "same_or_different"))
    """A name or, as 0.2.0 stored it, whether the kind is `same`."""
    seed: int
    wanted: Qualifications


class State:
    """Opens an existing folder, and never starts an empty one."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.media = folder / "media"
        if not (folder / DATABASE).is_file():
            raise InputError(
                f"This process cannot see the sandbox's state in {folder}. Every process of a "
                "sandbox campaign needs that folder. Share or restore it, or start a new campaign."
            )
        self.media.mkdir(exist_ok=True)
        self._connection: sqlite3.Connection | None = None
        self._crowd: dict[str, tuple[SimulatedRaters, Qualifications]] = {}
        with _lock:
            _states.add(self)

    @classmethod
    def create(cls, folder: Path) -> "State":
        """Keeps the state that the folder has already."""
        require_sqlite()
        draft = folder / f"{DATABASE}.new"
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot keep the state in {folder}: {error.strerror}.") from None
        with FileLock(folder / "lock"):
            if not (folder / DATABASE).exists():
                draft.unlink(missing_ok=True)
                draft.touch(mode=0o600)  # It holds the worker ids that people type.
                with closing(sqlite3.connect(draft, isolation_level=None)) as db:
                    schema = files(__package__).joinpath("schema.sql").read_text()
                    db.executescript(f"BEGIN; {schema} PRAGMA user_version={FORMAT}; COMMIT;")
                    db.execute("INSERT INTO account (balance) VALUES (?)", [OPENING_BALANCE])
                    db.execute("PRAGMA journal_mode=WAL")
                draft.rename(folder / DATABASE)
        return cls(folder)

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with _lock:
            try:
                db = self._connection = self._connection or self._connect()
                db.execute("BEGIN IMMEDIATE")
                with db:
                    yield db
            except sqlite3.DatabaseError as error:
                problem = f"The sandbox's state in {self.folder} cannot be used: {error}."
                raise PairgaugeError(problem) from error

    def install(self, config: Config, beliefs: Beliefs) -> None:
        """Make this the crowd that answers from now on."""
        setting = Setting(
            crowd=config.crowd or Crowd(),
            scale=config.kind.scale,
            kind=config.question.kind,
            seed=config.seed,
            wanted=config.platform.model_dump().get("qualifications", {}),
        ).model_dump_json()
        packed = beliefs.to_bytes()
        digest = hashlib.sha256(setting.encode() + packed).hexdigest()
        with self.transaction() as db:
            db.execute("DELETE FROM crowds WHERE digest != ?", [digest])
            db.execute("INSERT OR IGNORE INTO crowds VALUES (?, ?, ?)", [digest, setting, packed])
            db.execute("UPDATE account SET crowd = ?", [digest])

    def add_media(self, names: Iterable[str], read: Callable[[str], bytes | None]) -> None:
        with FileLock(self.folder / "lock"):
            for name in names:
                if not (self.media / name).exists():
                    (self.folder / "incoming").write_bytes(read(name) or b"")
                    (self.folder / "incoming").rename(self.media / name)

    def crowd(self, db: sqlite3.Connection, digest: str) -> tuple[SimulatedRaters, Qualifications]:
        if digest not in self._crowd:
            row = db.execute("SELECT * FROM crowds WHERE digest = ?", [digest]).fetchone()
            given, beliefs = Setting.model_validate_json(row[1]), Beliefs.from_bytes(row[2])
            name = given.kind if isinstance(given.kind, str) else ("rating", "same")[given.kind]
            raters = SimulatedRaters(given.crowd, beliefs, kind_type(name)(given.scale), given.seed)
            self._crowd = {digest: (raters, given.wanted)}
        return self._crowd[digest]

    def purge(self) -> None:
        """Rewrite the database without what has been deleted."""
        with _lock, closing(self._connect()) as db:
            purge_sqlite(db.cursor(), self.folder / DATABASE)

    def disconnect(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def _connect(self) -> sqlite3.Connection:
        path = self.folder.resolve() / DATABASE
        existing = f"{path.as_uri()}?mode=rw"
        db = sqlite3.connect(
            existing, timeout=60, isolation_level=None, check_same_thread=False, uri=True
        )
        if db.execute("PRAGMA user_version").fetchone()[0] != FORMAT:
            raise InputError(f"{path} is not the state of this version's sandbox.")
        # Not in schema.sql, since the states of 0.2.0 need it too.
        db.execute("CREATE TABLE IF NOT EXISTS erasure_key (id INTEGER PRIMARY KEY, key BLOB)")
        db.row_factory = sqlite3.Row
        db.execute("PRAGMA synchronous=NORMAL")  # With WAL, a killed process loses no commit.
        return db


def _before_fork() -> None:
    """A child that inherited a connection would believe that it held its parent's file locks."""
    _lock.acquire()
    for state in _states:
        state.disconnect()


os.register_at_fork(
    before=_before_fork, after_in_parent=_lock.release, after_in_child=_lock.release
)
