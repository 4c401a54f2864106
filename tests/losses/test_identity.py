import jax.numpy as jnp
import numpy as np
import pytest

from jaxmorph.losses.identity import arcface_loss


def test_the_arcface_margin_is_added_to_the_true_classs_angle():
    angle = 0.3  # to the first of two centres, which are at right angles
    embeddings = jnp.array([[np.cos(angle), np.sin(angle)]])
    terms = arcface_loss(embeddings, 2 * jnp.eye(2), jnp.array([0]), margin=0.5, scale=4.0)

    true_logit = 4 * np.cos(angle + 0.5)
    other_logit = 4 * np.sin(angle)
    expected = np.log1p(np.exp(other_logit - true_logit))
    assert float(terms["loss"][0]) == pytest.approx(expected, rel=1e-5)
