import json
import os
import socket
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.cluster

ROOT = Path(__file__).parents[2]
# Jasmin pins versions that spamloop cannot run with, so it has an environment of its own.
PYTHON = ROOT / ".venv" / "jasmin" / "bin" / "python"
TOKEN = "s" * 16
REJECTED = {"smpp_status": 0x45, "http_status": 403, "extra": {}}


@pytest.fixture
def intercept(tmp_path):
    if not PYTHON.exists():
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up("no Jasmin: run `make test-cluster`")

    def run(url, messages, token=TOKEN, timeout="60"):
        script = ROOT / "gateways" / "jasmin_interceptor.py"
        done = subprocess.run(
            [PYTHON, Path(__file__).with_name("in_jasmin.py"), script],
            input=json.dumps(messages).encode(),
            env={"SPAMLOOP_URL": url, "SPAMLOOP_SUBMIT_TOKEN": token, "SPAMLOOP_TIMEOUT": timeout},
            cwd=tmp_path,
            stdout=subprocess.PIPE,
            check=True,
        )
        return json.loads(done.stdout)

    return run


def test_spam_is_rejected_and_the_rest_passes_with_its_route(serve, intercept):
    site = serve(submit_token=TOKEN, review_token="r" * 16)
    site.filter.add_rule("block", contains="prize")
    site.filter.add_rule("hold", contains="invoice")
    site.filter.add_rule("allow", contains="lunch")
    texts = ["A prize", "An invoice", "Some lunch", "Filler words. " * 20 + "prize"]
    results = intercept(site.url, [{"text": text} for text in texts])
    assert results == [REJECTED, ["spamloop-review"], ["spamloop-inbox"], REJECTED]
    stored = site.filter.messages()[0]
    assert (stored.sender, stored.recipient) == ("447700900123", "447700900999")
    assert stored.account == "acme"


def test_incoming_spam_is_refused_for_good_and_a_rate_enquiry_is_no_traffic(site, intercept):
    site.filter.add_rule("block", contains="prize")
    messages = [{"text": "A prize", "incoming": "short_message"}, {"text": "prize", "rate": True}]
    assert intercept(site.url, messages) == [REJECTED | {"smpp_status": 0x65}, []]
    assert site.filter.status().messages == 1


def test_texts_arrive_whole_in_every_coding_and_receipts_do_not(site, intercept):
    wide = {"codec": "utf-16-be", "coding": 8}
    texts = [
        {"text": "£5 @ café_{€}"},
        {"text": "Long, for £5. " * 30},
        {"text": "Long, for £6. " * 30, "split": "sar"},
        {"text": "Привет 🎉" * 20, **wide},
        {"text": "Façade £", "codec": "latin-1", "coding": 3},
        {"text": "Mislabelled £", "codec": "latin-1"},
        {"text": "Mail win_big@a.example for $5", "codec": "ascii"},
        {"text": "[Bank] Your code", "codec": "ascii"},
        {"text": "ASCII @ ~home", "codec": "ascii", "coding": 1},
        {"text": "¡Hola! Grüße für Åsa, ¿mañana?"},
        {"text": "当選しました", "codec": "iso2022_jp", "coding": 10},
        {"text": "Ожидание", **wide, "coding": 0xE0, "incoming": "short_message"},
        {"text": "Waiting £1", "coding": 0xC8, "incoming": "short_message"},
        {"text": "Waiting £2", "coding": 0xD4, "incoming": "short_message"},
        {"text": "你好", **wide, "incoming": "short_message"},
        {"text": "Flash £", "coding": 0xF0, "incoming": "short_message"},
        {"text": "Вспышка", **wide, "coding": 0x18, "incoming": "short_message"},
        {"text": "In the payload £" * 30, "incoming": "message_payload"},
    ]
    others = [
        {"text": "id:7 sub:001 dlvrd:001 stat:DELIVRD err:000 text:", "incoming": "short_message"},
        {"text": "binary", "coding": 4},
    ]
    assert intercept(site.url, texts + others)[-2:] == [[], []]
    stored = site.filter.messages()[::-1]
    assert [message.text for message in stored] == [each["text"] for each in texts]
    assert stored[-1].account == "carrier"


def test_it_fails_open_and_says_why(serve, intercept, tmp_path):
    site = serve(submit_token=TOKEN, review_token="r" * 16)
    site.filter.add_rule("block", contains="prize")
    spam, passed = [{"text": "A prize"}], [["spamloop-failed"]]
    assert intercept(site.url, spam, token="wrong") == passed
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        assert intercept(url, spam) == passed
        silent.listen()
        assert intercept(url, spam, timeout="0.1") == passed
    log = (tmp_path / "jasmin.log").read_text()
    for cause in ("401", "ConnectionRefusedError", "TimeoutError"):
        assert f"spamloop failed ({cause})" in log
    assert "prize" not in log
