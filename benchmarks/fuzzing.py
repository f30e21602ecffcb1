"""The long form of the fuzzing that the tests do briefly. It takes about five minutes."""

import re
from collections import Counter

from benchmarks.serving import running
from tests.bad_input.fuzzing import fuzz
from tests.bad_input.ordeal import reports
from tests.servers import Service


def statuses(service: Service) -> Counter[str]:
    """How many answers began with each digit."""
    counts: Counter[str] = Counter()
    for digit, count in re.findall(r'requests_total\{.*status="(\d)..".* (\S+)', service.get("/metrics").text):
        counts[digit] += int(float(count))
    return counts


def main() -> None:
    with running("embedded") as service:
        before = statuses(service)
        run = fuzz(service, service.folder, "--max-time=180", "--continue-on-failure")
        answered = statuses(service) - before
    if run.returncode:
        print(run.stdout)
    print(f"schemathesis: {answered.total():,} requests, {answered['2']:,} accepted, {answered['5']} 5xx (target 0)")
    tried = reports(10_000, 12_000)
    outcomes = ", ".join(f"{count} {name}" for name, count in Counter(each["outcome"] for each in tried).most_common())
    faults = {each["seed"]: each["fault"] for each in tried if "fault" in each}
    print(f"extreme requests: {outcomes}; {len(faults)} crashes, hangs or bad numbers (target 0)", faults or "")
    print(f"the longest that one held a live worker: {max(each['seconds'] for each in tried):.1f} s of CPU (target 3)")
