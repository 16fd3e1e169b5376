"""What lies around an index: the names of its streets, and the other districts of its city."""
