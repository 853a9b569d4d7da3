"""The soft sensor: causal features, the model and its fallbacks, and correction by lab values."""
