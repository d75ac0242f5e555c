"""Classifiers of the images that `skts.image` makes."""
