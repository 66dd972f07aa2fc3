"""The factor model with a precision for each cell, which fits data with gaps or error bars."""
