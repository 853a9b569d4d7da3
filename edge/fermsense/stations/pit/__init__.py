"""The pit station."""
