"""Finding, loading, installing and scaffolding plugins."""
