"""Tune a scikit-learn pipeline, in which some settings exist only for one model or kernel."""

from sklearn.datasets import load_wine
from sklearn.decomposition import PCA
from sklearn.model_selection import cross_val_score, train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import thalweg

X, y = load_wine(return_X_y=True)
X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)

space = {
    "components": thalweg.Integer(2, 13),
    "model": thalweg.Choice(["svm", "neighbours"]),
    "n_neighbors": thalweg.Integer(1, 50, log=True, when={"model": "neighbours"}),
    "C": thalweg.Real(1e-2, 1e3, log=True, when={"model": "svm"}),
    "kernel": thalweg.Choice(["linear", "rbf"], when={"model": "svm"}),
    "gamma": thalweg.Real(1e-4, 10, log=True, when={"kernel": "rbf"}),
}


def pipeline(components, model, **settings):
    classifier = SVC if model == "svm" else KNeighborsClassifier
    return make_pipeline(StandardScaler(), PCA(components), classifier(**settings))


def accuracy(**settings):
    return cross_val_score(pipeline(**settings), X_train, y_train, cv=3).mean()


result = thalweg.maximize(accuracy, space, budget=20, seed=0)
# The best cross-validated score was chosen for being high, so rows that took no part judge it.
score = pipeline(**result.x).fit(X_train, y_train).score(X_test, y_test)
print(f"{result.x}\naccuracy: {result.fun:.3f} cross-validated, {score:.3f} on the test rows")
