"""Plots of the theory and of simulations. Each function takes a Matplotlib Axes to draw on."""

__all__: list[str] = []
