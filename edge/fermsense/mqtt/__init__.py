"""The way out to the broker, and back."""
