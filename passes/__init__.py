"""One file per rewrite, and the small kit that rules are written with."""
