"""The summary-statistic scheme: simple cues after each intervention, judged against simulated experience."""
