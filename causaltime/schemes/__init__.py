"""The accounts of how evidence is weighed, each behind one interface."""
