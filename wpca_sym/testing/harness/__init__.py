"""What every check shares: its options, guarded calls, the loop, the search for mistakes and reports."""
