"""IBM Runtime."""
