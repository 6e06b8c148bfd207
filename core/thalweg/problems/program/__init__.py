"""An external program as an objective: its input files, its process, and what it reports."""

from thalweg.problems.program.running import Program

__all__ = ["Program"]
