import sys

import pytest

from spamloop.cli import main
from spamloop.errors import InputError
from spamloop.gateways.nats.topology import Broker


@pytest.mark.parametrize(
    ("url", "shown", "login"),
    [
        ("nats://host/", "nats://host", {}),
        ("tls://s3cret@[::1]:4222", "tls://[::1]:4222", {"token": "s3cret"}),
        ("nats://me:a@/:s3cret@host:1", "nats://host:1", {"user": "me", "password": "a@/:s3cret"}),
    ],
)
def test_the_login_is_never_shown(url, shown, login):
    address = Broker(url)
    assert (str(address), address.login, address.prefix) == (shown, login, "spamloop")
    assert "s3cret" not in repr(address) + str(address)


@pytest.mark.parametrize(
    "url", ["nats://", "nat://me:s3cret@host", "nats://me:s3cret", "nats://me:s3cret@host/a.*"]
)
def test_a_malformed_url_is_refused_unquoted(url):
    with pytest.raises(InputError, match="malformed") as refusal:
        Broker(url)
    assert "s3cret" not in str(refusal.value)


def test_the_missing_extra_is_named(monkeypatch, capsys, trained_file, tmp_path):
    monkeypatch.setitem(sys.modules, "nats.aio.client", None)
    monkeypatch.setattr("spamloop.web.logs.log_to_stderr", lambda: None)
    (tmp_path / "a.db").write_bytes(trained_file.read_bytes())
    assert main(["stream", "nats://127.0.0.1:0", "--db", str(tmp_path / "a.db")]) == 1
    assert 'pip install ".[nats]"' in capsys.readouterr().err
