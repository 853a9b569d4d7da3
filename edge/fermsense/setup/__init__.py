"""Setting a node up: its first configuration, and the check of its wiring."""
