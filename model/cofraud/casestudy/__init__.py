"""A detector's predictions over the camouflage statistics."""
