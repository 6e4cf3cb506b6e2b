"""The model in memory: an index over the protobuf, and the one kind of edit that changes it."""
