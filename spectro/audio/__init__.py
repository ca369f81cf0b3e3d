"""Decoding, windows, spectrograms and signal checks."""
