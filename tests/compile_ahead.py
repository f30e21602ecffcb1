"""Compile, on another core, the kernels that `causaltime compile` comes to last."""

import causaltime as ct

trial, link = ct.Timeline(12, 0, {"E": [2.4, 7.7]}, {"A": [1, 6]}), ct.Graphs(causes=["A"], effects=["E"])
model = ct.Model(ct.Gamma(1.5, 0.5), 0.9, ct.Poisson(rate=0.05))
ct.posterior(trial, link)
ct.posterior(trial, link, model, "summary", simulations=100)
ct.posterior(trial, link, model, "rate")
