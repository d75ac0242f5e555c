"""Resamplers that are made of other resamplers."""
