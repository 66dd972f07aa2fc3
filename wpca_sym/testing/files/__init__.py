"""Write cases for code in any language, and read its results back."""
