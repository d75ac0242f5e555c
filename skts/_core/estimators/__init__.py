"""How an estimator is declared and documented, and the classes that it builds on."""
