"""Pages that need no server and no network. Python computes everything, and the script only shows it."""
