"""Pure NumPy, no I/O: the functions that both the daemon and training run."""
