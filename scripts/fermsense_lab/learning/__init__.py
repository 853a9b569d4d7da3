"""What training shares between stations: LSSVM, export to plain arrays, calibration and scores."""
