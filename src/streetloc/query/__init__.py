"""Shortlist, patch-region verification, location and confidence."""
