"""`streetloc serve`."""

from typing import Annotated

import typer

import streetloc
from streetloc.cli.options import Device, Indexes
from streetloc.web.basemap import Basemap


def serve(
    index: Indexes,
    host: Annotated[str, typer.Option(help="An address beyond loopback needs a token.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 8000,
    token: Annotated[
        str | None, typer.Option(envvar="STREETLOC_TOKEN", help="A secret that every client must send.")
    ] = None,
    open_page: Annotated[bool, typer.Option("--open", help="Open the page in a browser.")] = False,
    basemap: Annotated[
        str, typer.Option(metavar="URL", help="The tiles that the page offers; off until switched on there.")
    ] = Basemap.url,
    basemap_credit: Annotated[str, typer.Option(help="The credit for those tiles.")] = Basemap.credit,
    device: Device = "auto",
) -> None:
    """Serve a page with a map and the evidence for each answer, and an HTTP API."""
    tiles = Basemap(basemap, basemap_credit)
    locator = streetloc.Locator(index, device=device)
    server = streetloc.Server(locator, host=host, port=port, token=token, basemap=tiles)
    typer.echo(f"Open {server.url} (API docs at /docs/). Ctrl+C stops the server.")
    if open_page:
        typer.launch(server.url)
    server.run()
