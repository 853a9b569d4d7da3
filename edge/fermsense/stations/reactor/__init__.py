"""The reactor station."""
