"""Classifiers: their input, network, training and storage."""
