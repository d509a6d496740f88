"""Comparing methods on identical splits."""
