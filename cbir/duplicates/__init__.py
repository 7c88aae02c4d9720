"""Which files show the same picture, and which show similar ones."""

# Raise it when a verdict may change, so that the stored ones are reached anew.
VERSION = 1
