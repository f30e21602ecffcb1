"""What is asked and what is answered: plain, checked types that load no kernel."""
