"""Maps: from a swath to files on a grid, and back."""
