"""Hypothesis spaces: from a table of family scores to a posterior over structures, without listing them."""
