"""What every process counts and logs."""
