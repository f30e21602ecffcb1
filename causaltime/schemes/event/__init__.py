"""The event scheme: a sum over every way of assigning events to their causes (Eq. 4.4, 4.5)."""
