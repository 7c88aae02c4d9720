"""A package, so that the shared browser, with its event loop, closes after these tests."""
