"""Model and dataset cards: pure functions from facts to Markdown."""
