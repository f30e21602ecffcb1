"""A progress bar for long work."""

from collections.abc import Iterator
from contextlib import contextmanager

from causaltime.kernels.work import Meter


@contextmanager
def metered(progress: bool, expected: float) -> Iterator[Meter]:
    """A meter, which shows a bar if `progress`. Work that does not say how far it is, is judged by that `expected`."""
    if not progress:
        yield Meter()
        return
    from tqdm.auto import tqdm

    with tqdm(total=1.0, bar_format="{percentage:3.0f}%|{bar}| {elapsed}") as bar:

        def show(meter: Meter) -> None:
            bar.update(max(min(meter.done or meter.spent / (meter.spent + expected / 2), 1.0) - bar.n, 0.0))

        yield Meter(watcher=show)
        bar.update(1.0 - bar.n)
