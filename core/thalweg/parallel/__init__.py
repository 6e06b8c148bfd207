"""Worker processes and executors."""
