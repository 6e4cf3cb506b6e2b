"""What is on screen, kept on the session's thread. It knows nothing of widgets."""
