"""Carrying out the runs of a plan: here, in worker processes or on a cluster."""
