"""The spectrometer station."""
