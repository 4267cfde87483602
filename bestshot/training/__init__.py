"""Training a ranker. It needs the `train` extra."""
