"""What the compiled loops share: how they are compiled, how work is counted, laws and searches."""
