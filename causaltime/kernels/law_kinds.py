"""The table of laws that kernels know. Each names a module of `kernels/laws/`, and its place here is its kind."""

KINDS = ("gamma", "lognormal", "uniform", "fixed")

KIND, FIRST, SECOND, STRENGTH = range(4)
"""A link's law as a row of numbers: its kind, its two parameters, and the chance that it comes into play."""
