"""Judge a Monte Carlo script."""
