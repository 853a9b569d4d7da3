"""A pit's curves: cleaning, the curve tree, features, and the yield model."""
