"""Trains, evaluates and transfers the spectrometer station's models."""
