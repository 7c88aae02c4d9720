"""The HTTP API, its guards, and the state that it shares with the page."""
