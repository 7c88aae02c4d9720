"""Distances between pictures as bags of regions."""
