"""All passes, in the order in which they are listed."""

import difflib
from collections.abc import Sequence

from ..graph.errors import UserError
from .depthwise_to_mul import depthwise_to_mul
from .flatten_atrous import flatten_atrous
from .fuse_pad import fuse_pad
from .fuse_pad_mode import fuse_pad_mode
from .infer_layout import infer_layout
from .kit.rule import Rule
from .split_grouped import split_grouped

RULES = (fuse_pad, fuse_pad_mode, flatten_atrous, split_grouped, depthwise_to_mul, infer_layout)

TIDY = (fuse_pad, flatten_atrous, infer_layout)
"""The passes that only simplify. `-p tidy` runs them until none matches."""


def rules_named(names: str, known: Sequence[Rule] = RULES) -> list[Rule]:
    """The rules of a comma-separated list, in its order."""
    by_name = {rule.name: rule for rule in known}
    wanted = [name.strip() for name in names.split(",") if name.strip()]
    for name in wanted or [names]:
        if name not in by_name:
            close = difflib.get_close_matches(name.lower(), by_name, 1)
            way_out = f"did you mean {close[0]}?" if close else "`graphedit passes` lists them."
            raise UserError(f'There is no pass "{name}"; {way_out}')
    return [by_name[name] for name in wanted]
