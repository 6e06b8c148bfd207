"""Driving an algorithm: its task, derivatives, constraint handling and noise."""
