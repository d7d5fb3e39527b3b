"""The kill tests at full length: 50 kills on SQLite, and 50,000 messages through a cluster."""

import sys

import pytest

TESTS = ("tests/test_crashes.py", "tests/broker/test_failures.py")

if __name__ == "__main__":
    sys.exit(pytest.main(["-q", "--long", "-m", "", *TESTS]))
