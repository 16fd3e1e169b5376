"""Open street imagery and roads, fetched for a box or a place."""
