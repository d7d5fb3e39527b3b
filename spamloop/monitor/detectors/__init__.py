"""Tests of whether a window of traffic differs from a baseline, and of whether labels surprise."""
