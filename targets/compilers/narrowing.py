"""From "the model fails" to "these nodes fail", by halving. It knows nothing of models."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator

Fails = Callable[[range], bool]


def culprits(span: range, fails: Fails) -> list[range]:
    """The smallest parts of a failing span that still fail. A first half is always tried before its second."""
    if len(span) == 1:
        return [span]
    middle = len(span) // 2
    found = [part for half in (span[:middle], span[middle:]) if fails(half) for part in culprits(half, fails)]
    return found or [_across(span, middle, fails)]


def _across(span: range, middle: int, fails: Fails) -> range:
    """Neither half fails alone, so the fault needs some of each: give up as much of either end as it can spare."""
    stop = bisect_left(range(len(span)), True, middle + 1, key=lambda stop: fails(span[:stop]))
    start = bisect_left(range(middle), True, 1, key=lambda start: not fails(span[start:stop])) - 1
    return span[start:stop]


def between(span: range, parts: Iterable[range]) -> Iterator[range]:
    """What is left of a span without some parts of it, which are in order."""
    start = span.start
    for part in (*parts, range(span.stop, span.stop)):
        if start < part.start:
            yield range(start, part.start)
        start = part.stop
