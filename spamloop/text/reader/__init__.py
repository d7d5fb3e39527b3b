"""Reads texts into tokens, seeing through disguises. `pipeline.py` lists the stages."""
