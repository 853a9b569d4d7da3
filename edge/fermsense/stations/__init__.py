"""Readings and commands in, events out. `base.py` says what a station is, and `kinds.py` lists them."""
