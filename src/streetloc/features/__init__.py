"""Backbones, runtimes, the segmenter, the building filter and pooling."""
