"""The routes under /api: parse, call, show."""
