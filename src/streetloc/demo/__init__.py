"""A rendered town with exact geometry, for the demo and the tests."""
