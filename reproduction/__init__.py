"""Reproduces the thesis's results from its studies' data, through the HTTP API alone. See docs/reproduction.md."""
