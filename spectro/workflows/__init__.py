"""Opening, reviewing, certifying, training, publishing and simulating."""
