"""Importing this runs the loop once, which loads its libraries and compiled code."""

from spamloop import Message
from tests.synthetic import Traffic, trained

with trained() as spam_filter:
    spam_filter.process(Traffic().messages(100))
    spam_filter.process(Traffic(1).messages(200))
    spam_filter.process([Message("Call 07700 900123, or see a.example", sender="EXBANK")])
