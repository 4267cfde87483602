"""Stored shots as tables, reports, data sets and video."""
