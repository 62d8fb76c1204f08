"""Gas data, features, estimators, classical methods and evaluation."""
