"""One server for each state folder in each process, for as long as something there uses it."""

import os
import threading
import weakref
from pathlib import Path

from pairgauge_tasks.sandbox.server import create_app
from pairgauge_tasks.sandbox.state import State
from pairgauge_tasks.serving import Server


class Host:
    """A server over one state folder, which closes when it is garbage collected."""

    def __init__(self, folder: Path) -> None:
        self.state = State(folder)
        server = Server(create_app(self.state))
        self.url = server.url
        # On a thread of its own, because the collector may run on the server's.
        closing = threading.Thread(target=server.close, daemon=True)
        weakref.finalize(self, closing.start).atexit = False


_hosts: weakref.WeakValueDictionary[tuple[int, Path, str], Host] = weakref.WeakValueDictionary()
_starting = threading.Lock()


def host(folder: Path, campaign_key: str) -> Host:
    # A forked child inherits its parent's entries, but not the threads that serve them.
    key = os.getpid(), folder, campaign_key
    with _starting:
        found = _hosts[key] = _hosts.get(key) or Host(folder)
    return found


os.register_at_fork(
    before=_starting.acquire, after_in_parent=_starting.release, after_in_child=_starting.release
)
