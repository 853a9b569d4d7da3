"""Near-infrared spectra: units and axes, preprocessing, the gate, and the model that joins them."""
