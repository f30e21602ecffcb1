"""The rate scheme: causes raise and lower the rate of a Poisson process."""
