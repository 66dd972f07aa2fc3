"""`wpca-sym predict`."""


def predict() -> None:
    """Predict how well weighted PCA recovers each component."""
