"""From files to the store: what it has of them, what is new, and visits that are met again."""
