"""Wire protocols as pure codecs, the serial links that drive them, and device presets."""
