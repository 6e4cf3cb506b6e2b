"""How much we take on. Each limit is far above real models, and docs/files.md states them."""

MOST_NODES = 1_000_000
"""A function's nodes count once for each call."""

DEEPEST_CALLS = 32

HIGHEST_RANK = 64
"""numpy's own limit."""

MOST_COMPUTED = 1 << 26
"""Cells that may be worked out for one constant or one rewrite, beyond what the file's own weights account for."""

MOST_BRANCHES = 1 << 14
"""Copies of a node that one rewrite may make."""

LONGEST_WINDOW = 1 << 16
"""Cells along one axis: of a kernel with its dilation, of a stride, or of a conv's padding."""

CHECK_MEMORY = 4 << 30
"""Bytes for the process that runs models, beyond what their weights take."""
