"""Real compilers: each back end, the process that they run in, and narrowing their verdicts down to nodes."""
