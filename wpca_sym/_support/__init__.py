"""Plumbing that knows nothing of the theory: reading numbers and tables, display, files and threads."""
