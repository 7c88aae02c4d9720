"""The index of one folder: scan, extract, store, update."""
