"""From frames to shots."""
