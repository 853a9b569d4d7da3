"""Many nodes through one broker: watching them, collecting from them, and commanding them."""
