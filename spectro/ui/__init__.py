"""The app: one module for each tab. Only this package imports Gradio."""
