"""Serving items' media to raters, without its metadata."""

import os
import threading
from collections.abc import Callable
from pathlib import Path

from starlette.responses import FileResponse, Response

from pairgauge.media import media_type, without_metadata
from pairgauge_tasks.page.screens import SAFETY_HEADERS

_WRITING = threading.Lock()


def media_response(copy: Path, read: Callable[[], bytes], keep: bool = True) -> Response:
    """Serves `copy`, which is first made from what `read` gives, unless it exists.

    Ranges work too. Whatever the file really holds, it can run no script.
    """
    if not copy.exists():
        with _WRITING:  # A class that starts together asks for the same large file at once.
            if not copy.exists():
                copy.parent.mkdir(exist_ok=True)
                partial = copy.with_name(f"partial-{os.getpid()}")
                partial.write_bytes(without_metadata(copy.name, read()))
                partial.replace(copy)
    headers = {
        **SAFETY_HEADERS,
        "Content-Security-Policy": "default-src 'none'; sandbox",
        "Cache-Control": "private, max-age=86400, immutable" if keep else "no-cache",
    }
    return FileResponse(copy, headers=headers, media_type=media_type(copy.name))
