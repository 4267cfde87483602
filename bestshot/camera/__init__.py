"""Live cameras: reaching them, and their frames."""
