"""Checksums of functions and data."""
