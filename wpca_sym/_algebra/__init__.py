"""Balls, root isolation, number fields and rational functions. Nothing here knows of PCA."""
