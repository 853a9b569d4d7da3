"""Training and judging soft sensors."""
