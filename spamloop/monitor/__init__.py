"""Drift, estimates, health, and the figures of the report."""
