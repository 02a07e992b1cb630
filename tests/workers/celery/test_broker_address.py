"""PAIRGAUGE_BROKER_URL as Celery and our own client use it, against a real Redis with TLS."""

import runpy
import subprocess
from pathlib import Path

import pytest
from kombu.exceptions import OperationalError

from pairgauge.campaign.ledger.database import ledger_url
from pairgauge.errors import InputError
from pairgauge_workers.celery import broker
from pairgauge_workers.celery.address import read_address
from tests.support.campaigns import write_campaign
from tests.support.command_line import Process, pairgauge
from tests.support.services import Redis, find_program, free_port, wait_until


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Its certificate is self-signed, and names 127.0.0.1 but not localhost."""
    folder, port = tmp_path_factory.mktemp("tls"), free_port()
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    request = [find_program("openssl"), "req", "-x509", "-nodes", "-subj", "/CN=test"]
    request += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1"]
    request += ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run(request, check=True, capture_output=True)
    files = ("--tls-cert-file", certificate, "--tls-key-file", key)
    redis = Redis("--tls-port", str(port), "--tls-auth-clients", "no", *files)
    yield {"port": port, "ca": certificate}
    redis.kill()


@pytest.mark.parametrize(
    ("address", "trusted"),
    [
        ("127.0.0.1:{port}/0", False),
        ("127.0.0.1:{port}/0?ssl_cert_reqs=CERT_REQUIRED", False),
        ("127.0.0.1:{port}/0?ssl_ca_certs={ca}", True),
        ("127.0.0.1:{port}/0?ssl_ca_certs={ca}&ssl_cert_reqs=required", True),
        ("localhost:{port}/0?ssl_ca_certs={ca}", False),
        ("localhost:{port}/0?ssl_ca_certs={ca}&ssl_check_hostname=false", True),
        ("localhost:{port}?ssl_cert_reqs=CERT_NONE", True),
    ],
)
def test_both_clients_trust_the_same_servers(server, monkeypatch, address, trusted):
    monkeypatch.setenv("PAIRGAUGE_BROKER_URL", f"rediss://{address.format(**server)}")
    monkeypatch.setenv("PAIRGAUGE_DATABASE_URL", "sqlite:///ledger.sqlite")
    monkeypatch.setenv("CELERY_BROKER_URL", f"redis://127.0.0.1:{free_port()}")
    assert broker.live_workers(ledger_url(None)) == ([] if trusted else None)
    app = runpy.run_module("pairgauge_workers.celery.app")["app"]
    with app.connection_for_write() as connection:
        if trusted:
            assert connection.ensure_connection(max_retries=0).connected
        else:
            with pytest.raises(OperationalError, match="CERTIFICATE_VERIFY_FAILED"):
                connection.ensure_connection(max_retries=0)


def test_a_worker_runs_steps_over_verified_tls(server, monkeypatch):
    url = "rediss://127.0.0.1:{port}/0?ssl_cert_reqs=CERT_REQUIRED&ssl_ca_certs={ca}"
    monkeypatch.setenv("PAIRGAUGE_BROKER_URL", url.format(**server))
    pairgauge("launch", write_campaign(".", estimator="tri-exp", budget={"answers": 10}))
    with Process("worker", "--concurrency", 1, log="worker.log"):
        wait_until(Path("runs/points/answers.csv").exists)


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("amqp://:secret@127.0.0.1", "must look like"),
        ("redis://:secret/1@127.0.0.1/0", "Percent-encode"),
        ("redis://:secret@127.0.0.1/first", "must look like"),
        ("redis://:secret@127.0.0.1/0?ssl_cert_reqs=required", "Begin it with rediss://"),
        ("rediss://:secret@127.0.0.1/0?ssl_cert_reqs=requird", "required or optional or none"),
        ("rediss://:secret@127.0.0.1/0?ssl_ca_cert=a.pem", "Did you mean 'ssl_ca_certs'"),
        ("rediss://:secret@127.0.0.1/0?ssl_ca_certs=a.pem", "not a file"),
    ],
)
def test_a_mistaken_url_is_explained_without_its_password(monkeypatch, url, message):
    monkeypatch.setenv("PAIRGAUGE_BROKER_URL", url)
    with pytest.raises(InputError, match=message) as caught:
        read_address()
    assert "secret" not in str(caught.value)
