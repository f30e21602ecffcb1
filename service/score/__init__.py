"""Scoring files from the command line, here or on a server."""
