"""Folders, tables, camera tags and downloads, read into one record type."""
