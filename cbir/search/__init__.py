"""A search: its options, its ranking, its matches, and saving it."""
