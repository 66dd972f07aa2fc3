"""Judge code for the limit formulas."""
