"""One camera's files as one stretch of time: what each holds, where it lies, and reading the pieces that are new."""
