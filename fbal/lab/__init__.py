"""Independent, seeded runs spread over workers, and the store that keeps the book's."""
