"""The preview command."""

from contextlib import suppress
from typing import Annotated

import typer

from pairgauge_workers.commands.common import File


def preview(
    file: File,
    port: Annotated[int, typer.Option(min=0, max=65_535, help="0 takes a free port.")] = 0,
) -> None:
    """Show the page as a rater will see it, until Ctrl-C. Stores and spends nothing."""
    from pairgauge.campaign.setup.spec import CampaignSpec
    from pairgauge_tasks.platforms import platform_type
    from pairgauge_tasks.preview import preview_app
    from pairgauge_tasks.serving import Server
    from pairgauge_workers.logs import configure_logs

    configure_logs()
    app, path = preview_app(CampaignSpec.read(file, platform_type))
    with Server(app, port=port) as server, suppress(KeyboardInterrupt):
        typer.echo(f"Open {server.url}{path} in a browser. Ctrl-C ends the preview.")
        server.wait()
