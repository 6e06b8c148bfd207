"""The report on one run, from its journal: a summary for the terminal, and a page."""
