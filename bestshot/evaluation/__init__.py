"""Measuring a ranker."""
