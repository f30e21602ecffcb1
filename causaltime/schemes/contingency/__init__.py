"""The contingency scheme: only which nodes fired in each timeline counts, and not when or how often."""
