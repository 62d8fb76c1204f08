"""The RBF and MLP classifiers, as scikit-learn estimators. They take any features, and do not scale them."""

from dgaforge.trainer.estimators.mlp import MLPClassifier
from dgaforge.trainer.estimators.rbf import HierarchicalRBFClassifier, RBFClassifier

__all__ = ["HierarchicalRBFClassifier", "MLPClassifier", "RBFClassifier"]
