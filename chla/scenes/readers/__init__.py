"""From an opened dataset to a Scene. Each processor has one function, which says where its bands and flags are."""
