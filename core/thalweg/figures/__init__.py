"""Plots, tables and pages from plain arrays and text. Nothing here knows what they are of."""
