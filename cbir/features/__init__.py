"""Pixels in, descriptions out."""
