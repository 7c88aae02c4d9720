"""The only record of what users have said about pictures, with undo."""
