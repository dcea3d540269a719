"""The checks of `postern doctor`. Each returns what it found, or raises an error that says what to do."""
