"""Folders, tables and Hub datasets to clips, and tables back out."""
