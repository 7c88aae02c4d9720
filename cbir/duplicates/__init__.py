"""Which files show the same picture, and which show similar ones."""
