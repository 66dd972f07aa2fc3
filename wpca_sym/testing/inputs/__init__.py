"""The cases, by region: models for the limits, and data matrices for weighted PCA."""
