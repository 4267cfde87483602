"""What every stage shares: array types, geometry, errors, limits, files and tables."""
