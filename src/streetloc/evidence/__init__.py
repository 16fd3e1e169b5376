"""Answers made checkable by eye: the evidence picture and the evaluation report."""
