import pytest

from jaxmorph.losses import weighting


def test_loss_weights_stay_bounded_when_a_loss_vanishes():
    weights = weighting.initial_weights(["reconstruction", "identity"])
    losses = {"reconstruction": 0.0, "identity": 0.2, "adversarial": -1e-8}
    for _ in range(200):
        weights = weighting.adjusted(weights, losses)
    assert [float(weight) for weight in weights.values()] == pytest.approx([0.8, 0.2], abs=1e-3)
