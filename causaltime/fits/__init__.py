"""Fitting models' predictions to people's judgments (Eq. A.7, 6.1)."""
