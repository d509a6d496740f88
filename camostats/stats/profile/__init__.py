"""The camouflage profile: how fraud differs in each family of statistics, and over time."""
