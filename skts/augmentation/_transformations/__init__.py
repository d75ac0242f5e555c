"""Resamplers that change each series by itself."""
