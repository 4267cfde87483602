"""Storing, exporting and delivering shots."""
