"""Turns a site sheet into a folder for each node, to copy onto a Raspberry Pi OS card."""
