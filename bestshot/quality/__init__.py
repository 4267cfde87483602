"""Ranking faces."""
