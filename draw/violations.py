"""What a target or its compiler rejects, grouped by cause."""

from collections.abc import Iterator, Sequence

from rich.text import Text

from ..session.repair import Violation
from . import palette
from .text import plain


def violation_lines(found: Sequence[Violation], most: int | None = None) -> Iterator[Text]:
    """`most` is for each op and limit."""
    by_limit: dict[tuple[str, str], list[Violation]] = {}
    for each in found:
        by_limit.setdefault((f"{each.node.proto.op_type}: {each.limit}", each.limit.source), []).append(each)
    for (limit, source), listed in by_limit.items():
        yield Text.assemble(plain(limit, palette.STRONG), plain(f"  {source}", palette.QUIET))
        yield from map(_line, listed[:most])
        if most and len(listed) > most:
            yield Text(f"  and {len(listed) - most} more", palette.QUIET)


def _line(violation: Violation) -> Text:
    node, region = violation.node, violation.region
    place = " › ".join([*node.scope.inside, node.label])
    if region[1:]:
        place = f"{region[0].label} … {place}, {len(region)} nodes together"
    way_out = (
        (" → ".join(violation.repair), palette.ACCENT) if violation.repair else ("no pass repairs it", palette.QUIET)
    )
    sign = ("  ? ", palette.CAUTION) if violation.limit.is_risk else ("  ✗ ", palette.BAD)
    return Text.assemble(sign, plain(f"{place}  {violation.found}  "), way_out)
