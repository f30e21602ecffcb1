"""JSON and tables in, engine objects out, and back."""
