"""A graph as blocks within blocks: layers, residual blocks, stacks of copies, scopes. Start at `hierarchy.py`."""
