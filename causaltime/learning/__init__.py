"""The posterior when the delay or the background is left out: a sampler over the terms of each node's rate."""
