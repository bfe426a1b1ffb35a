"""One module per file format. Each has a ``read`` that turns the bytes of a file into a ``Table``."""
