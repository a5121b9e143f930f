"""Finds the strings in a request, and writes changed ones back without touching any other byte."""
