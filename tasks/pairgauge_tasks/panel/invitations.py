"""The file of personal links, for the researcher to send out."""

from collections.abc import Mapping
from pathlib import Path

FILE_NAME = "invitations.csv"


def write_invitations(folder: Path, links: Mapping[str, str]) -> None:
    """Only its owner may read it, since each link lets somebody earn pay in another's name."""
    path = folder / FILE_NAME
    if not links:
        path.unlink(missing_ok=True)
        return
    import pyarrow as pa

    from pairgauge.results.writing import write_csv

    folder.mkdir(parents=True, exist_ok=True)
    write_csv(path, [pa.table({"worker": list(links), "link": list(links.values())})], private=True)
