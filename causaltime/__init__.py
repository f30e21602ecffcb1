"""The mathematics of causal induction in time (Gong, 2023). Knows nothing of HTTP, JSON, queues or caches."""
