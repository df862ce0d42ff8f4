"""Builders of test input, shared by the unit tests and the scenarios."""
