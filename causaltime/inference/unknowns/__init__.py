"""Integration over the priors of unknown parameters, apart from any scheme."""
