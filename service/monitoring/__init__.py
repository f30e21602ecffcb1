"""What an operator sees of the web processes."""
