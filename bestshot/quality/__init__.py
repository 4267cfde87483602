"""Ranking faces, and keeping the best."""
