"""A widget for each pane. Panes draw snapshots and post messages; none touches the session."""
