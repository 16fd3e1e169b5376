"""Roads, sparsifying, stitching and projection."""
