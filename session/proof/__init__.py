"""Proving laws in a process of their own, and what is known of ours without one."""
