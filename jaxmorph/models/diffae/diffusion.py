"""The noise schedule, and the deterministic paths between an image and its noise.

At timestep t, an image x_0 with noise e has become (WaFusion, Eq. 3)

    x_t = sqrt(alpha_bar_t) x_0 + sqrt(1 - alpha_bar_t) e.

A step estimates x_0 and e from x_t, and mixes them again for another timestep. That is DDIM
(Eq. 5), which works in both directions. A `SolverPath` lists the numbers for every step.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

STEPS = 1000
BETAS = np.linspace(1e-4, 0.02, STEPS)
ALPHA_BAR = np.cumprod(1 - BETAS)

PURE_NOISE = 0.0  # the values of alpha bar at the two ends
CLEAN_IMAGE = 1.0


def add_noise(images: Array, noise: Array, t: Array) -> Array:
    """Eq. 3: x_t, from `[B, H, W, 3]` images and noise, and `[B]` integer timesteps."""
    signal = jnp.float32(np.sqrt(ALPHA_BAR))[t, None, None, None]
    spread = jnp.float32(np.sqrt(1 - ALPHA_BAR))[t, None, None, None]
    return signal * images + spread * noise


class SolverPath(NamedTuple):
    """Float32 arrays with one entry for each step, which is one call of the network."""

    t: np.ndarray  # the timestep at which the step starts
    signal: np.ndarray  # sqrt(alpha bar) there
    noise: np.ndarray  # sqrt(1 - alpha bar) there
    next_signal: np.ndarray  # the same two where the step ends
    next_noise: np.ndarray
    # A second-order solver adds each estimate's change since the step before, with these weights.
    image_trend: np.ndarray
    noise_trend: np.ndarray


def _first_order_path(t: np.ndarray, next_alpha_bar: np.ndarray) -> SolverPath:
    return SolverPath(
        t=t.astype(np.float32),
        signal=np.sqrt(ALPHA_BAR[t]).astype(np.float32),
        noise=np.sqrt(1 - ALPHA_BAR[t]).astype(np.float32),
        next_signal=np.sqrt(next_alpha_bar).astype(np.float32),
        next_noise=np.sqrt(1 - next_alpha_bar).astype(np.float32),
        image_trend=np.zeros(len(t), np.float32),
        noise_trend=np.zeros(len(t), np.float32),
    )


def ddim_timesteps(count: int) -> np.ndarray:
    """`count` rising timesteps from 0, at the smallest stride that gives so many.

    Where no stride does, the original code refuses; here they are spread evenly.
    """
    t = np.arange(0, STEPS, math.ceil(STEPS / count))
    if len(t) == count:
        return t
    return np.arange(count) * STEPS // count


def ddim_path(count: int, towards_noise: bool) -> SolverPath:
    """The first-order steps of the original code.

    Encoding ends at pure noise, but decoding starts from the last timestep, so the two are not
    exact inverses.
    """
    if towards_noise:
        t = ddim_timesteps(count)
        end = PURE_NOISE
    else:
        t = ddim_timesteps(count)[::-1]
        end = CLEAN_IMAGE
    return _first_order_path(t, np.append(ALPHA_BAR[t[1:]], end))


def second_order_path(count: int, towards_noise: bool, depth: int) -> SolverPath:
    """DPM-Solver++ 2M (Lu et al. 2022) towards the image, and its mirror towards the noise.

    Each extrapolates the estimate that is steady at the end it is heading for: that of the image,
    or that of the noise. Both directions meet at the timestep `depth`.
    """
    if towards_noise:
        t = _timesteps_dense_near_image(count + 1, depth)
        path = _first_order_path(t[:-1], ALPHA_BAR[t[1:]])
        return path._replace(noise_trend=_trend_weights(1 - ALPHA_BAR[t], count))

    t = _timesteps_dense_near_image(count, depth)[::-1]
    path = _first_order_path(t, np.append(ALPHA_BAR[t[1:]], CLEAN_IMAGE))
    return path._replace(image_trend=_trend_weights(ALPHA_BAR[t], count))


def _timesteps_dense_near_image(count: int, depth: int) -> np.ndarray:
    """`count` different timesteps from 0 to `depth`, spaced quadratically."""
    spare = depth - count + 1
    return np.arange(count) + np.round(spare * np.linspace(0, 1, count) ** 2).astype(int)


def _trend_weights(share: np.ndarray, count: int) -> np.ndarray:
    """The `[count]` weights of the steady estimate's change, given its `share` of the variance.

    The first step has nothing to extrapolate from, and a last one to the clean image is infinitely
    long. Both stay of first order.
    """
    log_ratio = np.log(share / (1 - share)) / 2
    lengths = np.diff(log_ratio)
    h = lengths[1:]
    previous_h = lengths[:-1]

    weights = np.zeros(count, np.float32)
    weights[1 : len(lengths)] = -np.sqrt(share[2:]) * np.expm1(-h) * h / (2 * previous_h)
    return weights


class Position(NamedTuple):
    """A point on a path. Each array is `[B, H, W, 3]`."""

    x: Array
    image: Array  # x_0, as the last step estimated it
    noise: Array  # e, likewise


def follow(
    predict_noise: Callable[[Array, Array], Array], start: Position, path: SolverPath, count: int
) -> Position:
    """Takes the first `count` steps of `path`, as one compiled loop.

    `predict_noise` takes x_t and a `[1]` timestep.
    """

    def take_step(index: Array, last: Position) -> Position:
        step = jax.tree.map(lambda column: jnp.asarray(column)[index], path)

        predicted = predict_noise(last.x, step.t[None])
        image = jnp.clip((last.x - step.noise * predicted) / step.signal, -1, 1)
        # The noise is worked out again, so that it agrees with the clipped image.
        noise = (last.x - step.signal * image) / step.noise

        trend = step.image_trend * (image - last.image) + step.noise_trend * (noise - last.noise)
        x = step.next_signal * image + step.next_noise * noise + trend
        return Position(x, image, noise)

    return jax.lax.fori_loop(0, count, take_step, start)


def slerp(u: np.ndarray, v: np.ndarray, share: float) -> np.ndarray:
    """Spherical interpolation (Eq. 7), by one angle over the whole array. `v` has the `share`."""
    lengths = np.linalg.norm(u.astype(float)) * np.linalg.norm(v.astype(float))
    cosine = np.vdot(u, v.astype(float)) / max(lengths, 1e-30)
    # Between opposite arrays there is no one shortest way, so the angle stops short of that.
    half_turns = np.arccos(np.clip(cosine, -0.999, 1)) / np.pi

    def weight(part: float) -> float:
        """sin(part * angle) / sin(angle). With sinc, it becomes `part` as the angle vanishes."""
        return float(part * np.sinc(part * half_turns) / np.sinc(half_turns))

    return weight(1 - share) * u + weight(share) * v
