"""The fast learner, strategies and the audit: arrays in, arrays out."""
