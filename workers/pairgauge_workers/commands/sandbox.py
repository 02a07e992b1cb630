"""The MTurk-protocol server on its own."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from pairgauge_workers.commands.common import RUNS, File, Out, find_campaign


def sandbox(
    file: File,
    out: Out = None,
    port: Annotated[int, typer.Option(min=0, max=65_535, help="0 means any free port.")] = 8700,
    state: Annotated[
        Path | None,
        typer.Option(help="The server's own folder.", metavar="DIR", show_default="the campaign's"),
    ] = None,
    faults: Annotated[bool, typer.Option(help="Whether calls meet crowd.faults.")] = True,
) -> None:
    """Serve the MTurk protocol on loopback, with FILE's simulated raters and a site for people."""
    from pairgauge.campaign.setup.config_file import read_config
    from pairgauge.campaign.setup.going_live import check_same_crowd
    from pairgauge.campaign.setup.spec import file_digest
    from pairgauge.inputs.items import read_items
    from pairgauge_tasks.crowd.reading import caveats, read_beliefs
    from pairgauge_tasks.platforms import platform_type
    from pairgauge_tasks.sandbox.server import create_app
    from pairgauge_tasks.sandbox.state import State
    from pairgauge_tasks.serving import Server
    from pairgauge_workers.logs import configure_logs

    config = read_config(file, platform_type)
    items = read_items(config.items)
    beliefs = read_beliefs(config, [item.id for item in items])
    owner = find_campaign(config.name, out or (state.parent if state else None))
    state = state or (owner.folder if owner else out or RUNS / config.name) / "sandbox"
    if owner and owner.config.platform.kind == "sandbox" and state.name == "sandbox":
        check_same_crowd(owner, not (config.crowd and config.crowd.raters == 0), platform_type)
    if not state.exists():
        typer.echo(
            f"{state} is a new, empty marketplace. If the campaign has started in another folder, "
            "stop this and give that folder as --out."
        )
    configure_logs()
    folder = State.create(state)
    folder.install(config, beliefs)
    local = {Path(path) for item in items for path in item.local_media.values()}
    paths = {file_digest(path) + path.suffix.lower(): path for path in local}
    folder.add_media(paths, lambda name: paths[name].read_bytes())
    with Server(create_app(folder, faults), port=port) as server, suppress(KeyboardInterrupt):
        typer.echo(f"The sandbox's API and worker site are at {server.url}. Ctrl-C stops it.")
        for caveat in caveats(beliefs, config.kind):
            typer.echo(caveat)
        server.wait()
