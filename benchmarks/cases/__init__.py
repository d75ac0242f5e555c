"""Functions that set a public name beside its peers: ``build(name, X, y)``."""
