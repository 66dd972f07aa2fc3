"""The outputs of a case without symbols, as algebraic numbers or formulas in constants."""
