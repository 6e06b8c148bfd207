"""What to say and to draw of a study: its verdict, tables and charts, and their files."""
