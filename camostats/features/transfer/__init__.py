"""Features of directed payments: counts, amounts, pass-through, fans, cycles and scatter-gather."""
