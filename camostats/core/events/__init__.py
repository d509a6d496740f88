"""The typed rows from which a graph is derived."""
