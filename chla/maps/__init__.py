"""Maps: grids, and the files that hold them."""
