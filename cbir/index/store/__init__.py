"""The SQLite file that is the truth about a collection. All SQL is in this package."""
