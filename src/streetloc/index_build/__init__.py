"""Codebooks, shards and the stored index."""
