"""Audio to embeddings."""
