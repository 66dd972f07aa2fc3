"""Eigenvectors of weighted covariances. Nothing here knows where the weights come from."""
