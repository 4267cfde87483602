"""Learning a taste in portraits (Celona and Schettini 2021). It needs the `aesthetics` extra."""
