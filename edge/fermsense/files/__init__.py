"""Users' tables and spectrum files."""
