"""Grouping faces into visits."""
