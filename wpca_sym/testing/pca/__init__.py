"""Judge a weighted PCA routine."""
