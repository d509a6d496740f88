"""Boosted trees on camouflage features."""
