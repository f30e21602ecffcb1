"""Choosing the next intervention by expected information and cost (Eq. 6.2-6.10)."""
