"""From an opened dataset to a Scene. Each processor has one module, whose function says where its bands are."""
