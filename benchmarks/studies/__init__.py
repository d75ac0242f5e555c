"""Accuracy studies. Run each as ``python -m benchmarks.studies.NAME``."""
