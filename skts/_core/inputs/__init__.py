"""One reader for each kind of input.

A reader returns the series, still with their padding, and their `Layout`.
"""
