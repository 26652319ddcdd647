"""The function f, and the ways to write it."""
