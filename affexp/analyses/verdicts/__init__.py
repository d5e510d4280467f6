"""What does the layout support? Tests, controls and intervals."""
