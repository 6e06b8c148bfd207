"""What every bridge needs, written once."""
