"""The kill tests at full length: 50 kills on SQLite, and 50,000 messages through a cluster."""

import sys

import pytest

TESTS = ("tests/test_crashes.py", "tests/gateways/nats/test_failures.py")
TESTS += ("tests/gateways/smpp/test_processes.py", "tests/gateways/smpp/test_reading.py")

if __name__ == "__main__":
    sys.exit(pytest.main(["-q", "--long", "-m", "", *TESTS]))
