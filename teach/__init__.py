"""Taps, counterexamples, the playground and lessons."""
