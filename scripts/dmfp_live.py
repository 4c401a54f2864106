"""Shows whether DMFP, started and trained as its `paper` preset is, learns to use the live capture.

    python scripts/dmfp_live.py [--channels 64] [--steps 42188] [--same-rate]

The features are made up, and every example has new people, so nothing can be learned by heart. A
morph alone does not give its factor away. The network is scored with each morph's own live capture
and with another's. Guessing gives a loss of 2.197, and a factor within a tenth in about 33%.

Adam moves each weight by about its rate, so a matrix's output moves by the rate times its width.
In a network narrower than the paper's, the matrices' rate is raised to make up for that, unless
`--same-rate` is given. The temperature, the filters and the biases keep the paper's rate.
"""

import argparse

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from jaxmorph.configs import dmfp

from jaxmorph.models.dmfp import FACTORS, Dmfp, DmfpSizes
from jaxmorph.nn.variables import Arrays, arrays, bind, initialize

PAPER = dmfp.get_config("paper")
PAPER_STEPS = 42_188  # 300 epochs of 1,125 morphs, in batches of 8
SIDE = 4
HIDDEN = 32
LIVE_NOISE = 0.3
TEST_EXAMPLES = 512
REPORTS = 4

State = tuple[Arrays, optax.OptState]


def average_face(channels: int) -> np.ndarray:
    """What all feature maps have in common, `[SIDE, SIDE, channels]`."""
    by_pixel = np.random.default_rng(0).standard_normal((SIDE, SIDE, channels), np.float32)
    by_channel = np.random.default_rng(1).standard_normal(channels, np.float32)
    return 0.7 * by_pixel + 0.7 * by_channel


def draw(key: Array, count: int, channels: int) -> tuple[Array, Array, Array]:
    """Morphs and live captures, each `[count, SIDE, SIDE, channels]`, and the factors' classes."""
    people_key, class_key = jax.random.split(key)
    uniform = jax.random.uniform(people_key, (3, count, SIDE, SIDE, channels))
    criminal, accomplice, noise = (uniform - 0.5) * 12**0.5  # of unit variance
    classes = jax.random.randint(class_key, (count,), 0, len(FACTORS))

    factor = jnp.array(FACTORS)[classes, None, None, None]
    mixed = factor * criminal + (1 - factor) * accomplice
    morph = mixed / jnp.hypot(factor, 1 - factor)  # its variance would give the factor away
    live = criminal + LIVE_NOISE * noise
    return average_face(channels) + morph, average_face(channels) + live, classes


def optimizer_for(params: Arrays, matrix_factor: float) -> optax.GradientTransformation:
    rate = PAPER.optimizer.learning_rate
    is_matrix = {name: value.ndim == 2 for name, value in params.items()}
    optimizers = {True: optax.adam(matrix_factor * rate), False: optax.adam(rate)}
    return optax.partition(optimizers, is_matrix)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--channels", type=int, default=64)
    parser.add_argument("--steps", type=int, default=PAPER_STEPS)
    parser.add_argument("--same-rate", action="store_true")
    arguments = parser.parse_args()

    channels = arguments.channels
    steps_per_report = arguments.steps // REPORTS
    network = initialize(Dmfp(DmfpSizes(channels, HIDDEN)), PAPER.seed)
    params = arrays(network)
    optimizer = optimizer_for(params, 1 if arguments.same_rate else DmfpSizes.channels / channels)

    def score(params: Arrays, morph: Array, live: Array, classes: Array) -> tuple[Array, Array]:
        """The loss, and the share of factors that are within a tenth."""
        logits = bind(network, params)(morph, live)
        loss = optax.softmax_cross_entropy_with_integer_labels(logits, classes)
        return loss.mean(), (jnp.abs(logits.argmax(-1) - classes) <= 1).mean()

    def step(state: State, key: Array) -> tuple[State, None]:
        params, optimizer_state = state
        gradients, _ = jax.grad(score, has_aux=True)(params, *draw(key, PAPER.batch_size, channels))
        changes, optimizer_state = optimizer.update(gradients, optimizer_state)
        return (optax.apply_updates(params, changes), optimizer_state), None

    @jax.jit
    def train(state: State, key: Array) -> State:
        state, _ = jax.lax.scan(step, state, jax.random.split(key, steps_per_report))
        return state

    morph, live, classes = draw(jax.random.key(999), TEST_EXAMPLES, channels)
    captures = {"own": live, "shuffled": jnp.roll(live, 1, axis=0)}
    compiled_score = jax.jit(score)

    state = (params, optimizer.init(params))
    for report in range(REPORTS):
        state = train(state, jax.random.key(report))
        for name, capture in captures.items():
            loss, within = compiled_score(state[0], morph, capture, classes)
            steps = (report + 1) * steps_per_report
            print(f"step {steps}, {name} captures: loss {loss:.3f}, within a tenth {within:.0%}")


if __name__ == "__main__":
    main()
