"""The project on disk: settings, clips, the event log and cached embeddings."""
