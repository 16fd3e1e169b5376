"""Overhead imagery: search by example, scene classes, and locating from tiles."""
