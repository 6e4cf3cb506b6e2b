"""Deciding whether a law holds for all sizes. Only `prover` and what it imports need z3."""
