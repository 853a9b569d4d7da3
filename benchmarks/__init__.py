"""Each module's `measure()` yields figures, every one with its baseline run beside it."""
