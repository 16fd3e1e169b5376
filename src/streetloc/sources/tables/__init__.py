"""Tables that list images and their positions."""
