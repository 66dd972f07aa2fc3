"""Write a closed form as text, as LaTeX, or as a function in a programming language."""
