"""Taking erased people out of the sandbox's state, which lies in the campaign's folder."""

import hmac
import secrets
import sqlite3
from collections.abc import Callable

from pairgauge_tasks.mturk.documents import write_answers
from pairgauge_tasks.sandbox.state import State

_EVERYONE = """SELECT worker FROM assignments UNION SELECT worker FROM qualifications
    UNION SELECT worker FROM blocks"""
_FORGET = (
    "UPDATE assignments SET answer = :answer WHERE worker = :worker AND answer IS NOT NULL",
    "UPDATE assignments SET worker = :alias WHERE worker = :worker",
    # The reference at the end of a reason shows that the bonus has been sent.
    "UPDATE bonuses SET worker = :alias, reason = substr(reason, instr(reason, '(ref '))"
    " WHERE worker = :worker",
    "DELETE FROM qualifications WHERE worker = :worker",
    "DELETE FROM blocks WHERE worker = :worker",
    "REPLACE INTO blocks VALUES (NULL, :hidden, 'Erased.')",
)


def hidden(db: sqlite3.Connection, worker: str) -> str | None:
    """How the list of blocks has an erased worker, whose id a further HIT would bring back.

    None until somebody has been erased.
    """
    key = db.execute("SELECT key FROM erasure_key").fetchone()
    return key and hmac.digest(key[0], worker.encode(errors="surrogatepass"), "sha256").hex()


def forget(state: State, mask: Callable[[str], str]) -> None:
    """`mask` gives an erased worker's alias, and any other's own id."""
    with state.transaction() as db:
        db.execute("INSERT OR IGNORE INTO erasure_key VALUES (1, ?)", [secrets.token_bytes(32)])
        for (worker,) in db.execute(_EVERYONE).fetchall():
            if (alias := mask(worker)) != worker:
                values = {"worker": worker, "alias": alias, "hidden": hidden(db, worker)}
                for statement in _FORGET:
                    db.execute(statement, values | {"answer": write_answers({})})
    state.purge()
