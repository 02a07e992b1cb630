import asyncio
import socket
from contextlib import ExitStack, suppress

import httpx
import pytest
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect
from starlette.responses import Response
from starlette.routing import Route

from pairgauge_tasks import connections
from pairgauge_tasks.serving import Server

HALF_A_POST = b"POST / HTTP/1.1\r\nHost: x\r\nContent-Length: 99\r\n\r\na"
LARGE = 30_000_000


async def answer(request):
    with suppress(ClientDisconnect):
        await request.body()
    await asyncio.sleep(float(request.query_params.get("wait", 0)))
    return Response(bytes(int(request.query_params.get("size", 0))))


APP = Starlette(routes=[Route("/", answer, methods=["GET", "POST"])])


def stall(server, sent):
    client = socket.create_connection(("127.0.0.1", server.port), timeout=20)
    client.sendall(sent)
    return client


def bytes_until_closed(client):
    count = 0
    with suppress(ConnectionResetError):
        while chunk := client.recv(1 << 20):
            count += len(chunk)
    return count


@pytest.fixture
def short_timeouts(monkeypatch):
    for name, seconds in (("HEADER", 0.3), ("TRANSFER", 0.3), ("CHECK", 0.02)):
        monkeypatch.setattr(connections, f"{name}_SECONDS", seconds)


def test_clients_that_stall_are_closed_but_one_that_waits_for_us_is_not(short_timeouts):
    unread = f"GET /?size={LARGE} HTTP/1.1\r\nHost: x\r\n\r\n".encode()
    with Server(APP) as server, ExitStack() as stack:
        stalls = (b"", b"GET / HTTP/1.1\r\nHo", HALF_A_POST, unread)
        *silent, deaf = (stack.enter_context(stall(server, sent)) for sent in stalls)
        assert httpx.get(f"{server.url}/?wait=0.8").status_code == 200
        assert [bytes_until_closed(client) for client in silent] == [0, 0, 0]
        assert 0 < bytes_until_closed(deaf) < LARGE


def test_stalled_clients_make_room_for_an_honest_one_on_any_server(monkeypatch):
    monkeypatch.setattr(connections, "SECONDS_BEFORE_EVICTION", 0.05)
    monkeypatch.setattr(connections.resource, "getrlimit", lambda _: (30, 30))
    with Server(APP) as flooded, Server(APP) as other, ExitStack() as stack:
        clients = [stack.enter_context(stall(flooded, HALF_A_POST)) for _ in range(40)]
        assert [httpx.get(each.url).status_code for each in (flooded, other)] == [200, 200]
        assert [bytes_until_closed(client) for client in clients[:30]] == [0] * 30
