"""Running both sides of a step in an engine that did not write it."""
