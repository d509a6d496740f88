"""Per-node statistics, and what they say about the classes."""
