"""The file that keeps a run, and its replay."""
