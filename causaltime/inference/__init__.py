"""From family scores to a posterior: spaces, unknown parameters, precision and trajectories."""
