"""What every check shares: its options, guarded calls, shrinking and reports."""
