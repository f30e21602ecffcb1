"""Process models of how people learn, a timeline at a time (Chapter 2). They predict judgments, right or wrong."""
