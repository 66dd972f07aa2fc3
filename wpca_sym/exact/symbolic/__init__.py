"""The outputs of a case in symbols: closed forms, SymPy expressions and derivatives."""
