"""What the noise is like: its variance in each row and column, and the eigenvalues that it makes."""
