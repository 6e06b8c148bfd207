import json
from pathlib import Path

import numpy as np
import pytest

import thalweg
from thalweg_neural import Network

STORED = Path(__file__).with_name("network-v1.json")


@pytest.mark.parametrize(
    "options",
    ["hidden=4x3", "model=rbf", "loss=cross-entropy", "coding=ordinal", "output=logistic"],
)
def test_a_classifier_survives_json_and_its_probabilities_agree_with_its_labels(options):
    problem = thalweg.problem(f"iris:{options}")
    model = thalweg.minimize(problem, algorithm="lm", budget=500, seed=0).model
    copy = Network.from_dict(json.loads(json.dumps(model.to_dict(), allow_nan=False)))
    X = np.vstack([problem.dataset.inputs, np.random.default_rng(0).normal(0, 30, (50, 4))])
    assert np.array_equal(copy.outputs(X), model.outputs(X))
    shares = copy.probabilities(X)
    assert shares.min() >= 0
    np.testing.assert_allclose(shares.sum(axis=1), 1)
    assert np.array_equal(np.array(copy.classes)[shares.argmax(axis=1)], copy.predict(X))
    assert copy.predict(X[:1]).tolist() == ["setosa"]
    assert copy.predict(X[:0]).shape == (0,)


def test_the_first_format_still_computes_what_it_says():
    network = Network.from_dict(json.loads(STORED.read_text()))
    hidden = np.tanh([0.5 * 2 - 1 * 1 + 0.25, 2 * 2 + 0 * 1 - 3])
    assert network.predict([[5, 10.5]]).item() == pytest.approx((hidden @ [1, -2] + 0.5) * 10 + 100)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "format 2.*Upgrade"),
        ({"activation": "swish"}, "'swish' is missing or unknown"),
        ({"layers": []}, "damaged"),
        ({"layers": [[[1, 2, 3]], [[1, 2, 3]]]}, "do not fit each other"),
        ({"layers": [[[1, 2, None]]]}, "not a finite number"),
        ({"inputs": {"centre": [0], "spread": [1]}}, "scaling"),
        ({"targets": None}, "damaged"),
        ({"classes": [["a"], "b"]}, "classes"),
    ],
)
def test_a_damaged_network_is_refused(change, message):
    with pytest.raises(thalweg.InputError, match=message):
        Network.from_dict(json.loads(STORED.read_text()) | change)


def test_wrong_requests_are_named():
    network = Network.from_dict(json.loads(STORED.read_text()))
    with pytest.raises(thalweg.InputError, match=r"3 columns.*trained on 2"):
        network.predict([[1, 2, 3]])
    with pytest.raises(thalweg.InputError, match="quantities"):
        network.probabilities([[1, 2]])
