"""Campaigns: `suggest` and `record`, each a short visit to a journal that others may share."""
