"""Commands that help to write a campaign file: init and schema."""

import json
import re
import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path
from string import Template
from typing import Annotated, Literal

import typer

from pairgauge.errors import InputError, PairgaugeError
from pairgauge.items import Item

Example = Literal["colours", "triplets", "entities", "panel", "prolific", "mturk"]
CAMPAIGN_FILE = "campaign.yaml"
SCHEMA_FILE = "campaign.schema.json"
_PAIRS_PER_TASK = 20
_ANSWERS_PER_PAIR = 3
_MOST_REHEARSED_ANSWERS = 2_000
_THINGS = {"video": "videos", "audio": "sounds", "image": "images", "color": "colours"}


def init(
    folder: Annotated[Path, typer.Argument(help="Where to write it.", metavar="DIR")],
    items: Annotated[
        Path | None,
        typer.Option(help="Your items: a table, a list or a folder of media.", metavar="PATH"),
    ] = None,
    example: Annotated[
        Example | None, typer.Option(help="The example to copy.", show_default="colours")
    ] = None,
) -> None:
    """Write a campaign that runs as it is, with simulated raters and no real money."""
    if items and example:
        raise InputError("Give --items or --example, not both.")
    if items:
        files = {CAMPAIGN_FILE: _campaign_for(items, folder)}
    else:
        source = _examples() / (example or "colours")
        files = {file.name: file.read_text("utf-8") for file in source.iterdir() if file.is_file()}
    files[CAMPAIGN_FILE] = f"# yaml-language-server: $schema={SCHEMA_FILE}\n{files[CAMPAIGN_FILE]}"
    if taken := sorted(name for name in files if (folder / name).exists()):
        raise InputError(f"{folder / taken[0]} exists, and is left alone. Choose another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        with (folder / name).open("x", encoding="utf-8") as file:
            file.write(text)
    shutil.copyfile(_examples() / SCHEMA_FILE, folder / SCHEMA_FILE)
    campaign = folder / CAMPAIGN_FILE
    typer.echo(f"Wrote {campaign}. Next: pairgauge run {shlex.quote(str(campaign))}")


def schema() -> None:
    """Print the JSON Schema of the campaign file, for editors."""
    from pairgauge_workers.schema import campaign_schema

    typer.echo(json.dumps(campaign_schema(), indent=2))


def _examples() -> Path:
    """The wheel carries config/ inside this package; a checkout has it at the top."""
    package = Path(__file__).resolve().parents[1]
    return (
        package / "examples" if (package / "examples").is_dir() else package.parents[1] / "config"
    )


def _campaign_for(path: Path, folder: Path) -> str:
    from pairgauge.arrays import pair_count
    from pairgauge.inputs.items import list_items

    listing = list_items(path)
    items = listing.items
    typer.echo(f"Read {len(items):,} items: {', '.join(item.id[:40] for item in items[:3])}, ...")
    if listing.unseen:
        typer.echo(f"{listing.notes[0]} To find duplicate records, set question.kind to same.")
    path, folder = path.resolve(), folder.resolve()
    pairs = pair_count(len(items))
    page = min(_PAIRS_PER_TASK, pairs)
    # Quoted, so that a name such as 007 stays as typed.
    texts = {
        "name": re.sub(r"[^\w .-]+", "-", folder.name).strip(" .-")[:64] or "campaign",
        "items": (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix(),
    }
    return Template((_examples() / "template.yaml").read_text("utf-8")).substitute(
        {key: json.dumps(text, ensure_ascii=False) for key, text in texts.items()},
        things=_things(items),
        features=_features(items),
        pairs_per_task=page,
        answers=min(_ANSWERS_PER_PAIR * pairs, _MOST_REHEARSED_ANSWERS) // page * page,
    )


def _features(items: Sequence[Item]) -> str:
    """auto wherever that would work as pairgauge is installed."""
    from pairgauge.embedding.embed import Embedder

    try:
        embedder = Embedder.choose(items)
        embedder.parts(items)
    except PairgaugeError:
        return "none"
    download = ", which the first run downloads" * (embedder.content != "color")
    typer.echo(
        f"The file says `features: auto`, so the estimate will use {embedder.model}{download}. For "
        "distances from people alone, make that `none`."
    )
    return "auto"


def _things(items: Sequence[Item]) -> str:
    shared = (noun for field, noun in _THINGS.items() if all(getattr(i, field) for i in items))
    return next(shared, "items")
