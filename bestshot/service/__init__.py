"""`bestshot run`: many sources at once, into one store."""
