"""Tune a network that reads digits, and give up on trainings that have fallen behind."""

from sklearn.datasets import load_digits
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier

import thalweg

EPOCHS = 20

X, y = load_digits(return_X_y=True)
X_train, X_valid, y_train, y_valid = train_test_split(X / 16, y, train_size=600, random_state=0)

space = {
    "units": thalweg.Integer(8, 128, log=True),
    "rate": thalweg.Real(1e-4, 0.3, log=True),
    "decay": thalweg.Real(1e-6, 1, log=True),
}


def train(units, rate, decay):
    network = MLPClassifier([units], learning_rate_init=rate, alpha=decay, random_state=0)
    for _ in range(EPOCHS):
        network.partial_fit(X_train, y_train, classes=range(10))
        yield log_loss(y_valid, network.predict_proba(X_valid))


result = thalweg.minimize(train, space, budget=6, seed=0)
epochs = sum(trial["steps"] for trial in result.trials)
print(f"{result.x}\nvalidation loss {result.fun:.3f}, from {result.nfev} trials in {epochs} epochs")
