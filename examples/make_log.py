"""Write a raw event log with a known graph, for docs/guides/raw-log.md: python examples/make_log.py > log.csv

A deploy sets off a cache miss, and a cache miss a slow query and, later, a timeout. Logins have no part in that, but
they and everything else are commoner by day. Timeouts come in bursts.
"""

import numpy as np

DAY, DAYS = 86_400, 14
rng = np.random.default_rng(0)


def by_day(count):
    times = rng.uniform(0, DAYS * DAY, 2 * count)
    return times[rng.random(len(times)) < 0.5 - 0.45 * np.cos(2 * np.pi * times / DAY)]


def after(causes, chance, mean, shape):
    working = causes[rng.random(len(causes)) < chance]
    return working + rng.gamma(shape, mean / shape, len(working))


log = {"deploy": by_day(150), "login": by_day(600)}
log["cache miss"] = np.append(by_day(300), after(log["deploy"], 0.8, 20, 4))
log["slow query"] = np.append(by_day(200), after(log["cache miss"], 0.5, 2, 2))
log["timeout"] = np.append(by_day(100), after(log["cache miss"], 0.3, 30, 50))
log["timeout"] = np.append(log["timeout"], after(log["timeout"].repeat(2), 0.4, 5, 1))

print("at,what")
for time, node in sorted((int(time), node) for node, times in log.items() for time in times):
    print(f"{np.datetime64('2026-03-02T00:00:00') + time},{node}")
