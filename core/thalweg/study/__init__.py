"""Comparisons: many runs of many algorithms on many problems, stored, tested and reported.

`plan` decides what to run, and `execution` fills the `store` with it. `analysis` reads the store,
and `report` says what it found. No package here imports its own modules, so that a worker process
loads neither the tables nor the terminal.
"""
