"""Training, judging and explaining pit models, and advice on the next charge."""
