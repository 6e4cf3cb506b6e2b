"""An open model with its history, live matches and checks."""
