"""Reproduces the thesis's results from its studies' data, by the HTTP API alone: docs/internals/reproduction.md."""
