import socket

import pytest

from spamloop import Filter, Message
from spamloop.errors import StorageError
from tests.servers import PASSWORD


@pytest.mark.cluster
@pytest.mark.parametrize("options", ["", "?target_session_attrs=read-write"])
def test_of_several_hosts_the_one_that_answers_is_used(postgres_address, options):
    with socket.socket() as down:
        down.bind(("127.0.0.1", 0))
        address = postgres_address.replace("@", f"@127.0.0.1:{down.getsockname()[1]},") + options
        with Filter.open(address) as f:
            assert f.message(f.process([Message("hello")])[0].id).text == "hello"
            assert PASSWORD not in f.database.name


@pytest.mark.parametrize("rest", ["127.0.0.1:0,127.0.0.1:port/db", "x@127.0.0.1:0,127.0.0.1:0/db"])
def test_a_malformed_list_of_hosts_is_not_quoted(rest):
    with pytest.raises(StorageError, match="malformed") as refusal:
        Filter.open(f"postgresql://me:{PASSWORD}@{rest}")
    assert PASSWORD not in str(refusal.value)
