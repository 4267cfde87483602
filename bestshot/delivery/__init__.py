"""Sending stored events to receivers."""
