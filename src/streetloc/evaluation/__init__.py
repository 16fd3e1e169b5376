"""Recall and timing on photos whose positions are known."""
