"""The review page. It needs the `review` extra."""
