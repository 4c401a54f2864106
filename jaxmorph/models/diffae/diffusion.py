"""The noise schedule, and the deterministic paths between an image and its noise (WaFusion, Eq. 3, 5 and 7)."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

STEPS = 1000
ALPHA_BAR = np.cumprod(1 - np.linspace(1e-4, 0.02, STEPS))


class Path(NamedTuple):
    """One entry for each network call."""

    t: np.ndarray
    signal: np.ndarray  # sqrt(alpha bar) and sqrt(1 - alpha bar) at t ...
    noise: np.ndarray
    next_signal: np.ndarray  # ... and where the step ends
    next_noise: np.ndarray
    image_trend: (
        np.ndarray
    )  # second order: the weights of each estimate's change since the call before
    noise_trend: np.ndarray


def _path(
    t: np.ndarray, ends: np.ndarray, image_trend: np.ndarray, noise_trend: np.ndarray
) -> Path:
    levels = (np.sqrt(share) for level in (ALPHA_BAR[t], ends) for share in (level, 1 - level))
    return Path(*(np.float32(part) for part in (t, *levels, image_trend, noise_trend)))  # type: ignore[arg-type]


def ddim_timesteps(count: int) -> np.ndarray:
    """The smallest stride that gives `count` steps. Where none does, which the original refuses, an even spread."""
    t = np.arange(0, STEPS, -(-STEPS // count))
    return t if len(t) == count else np.arange(count) * STEPS // count


def ddim_path(count: int, towards_noise: bool) -> Path:
    """The original's first-order steps. Encoding ends at pure noise, but decoding starts from the last timestep."""
    t = ddim_timesteps(count)[:: 1 if towards_noise else -1]
    return _path(
        t, np.append(ALPHA_BAR[t[1:]], float(not towards_noise)), np.zeros(count), np.zeros(count)
    )


def second_order_path(count: int, towards_noise: bool, depth: int) -> Path:
    """Multistep solvers: DPM-Solver++ 2M (Lu et al. 2022) towards the image, and its mirror towards the noise.

    Each extrapolates, in the log signal-to-noise ratio, the estimate that is steady at the end it is heading for.
    Steps are densest near the image, and both directions meet at the timestep `depth`.
    """
    points = count + towards_noise
    t = np.arange(points) + np.round((depth - points + 1) * np.linspace(0, 1, points) ** 2).astype(
        int
    )
    t = t if towards_noise else t[::-1]
    level = ALPHA_BAR[t]
    steady = level if not towards_noise else 1 - level
    h = np.diff(np.log(steady / (1 - steady)) / 2)
    trend = np.zeros(count)
    trend[1 : len(h)] = -np.sqrt(steady[2:]) * np.expm1(-h[1:]) * h[1:] / (2 * h[:-1])
    trends = (np.zeros(count), trend) if towards_noise else (trend, np.zeros(count))
    return _path(t[:count], np.append(level[1:], 1.0)[:count], *trends)


class Position(NamedTuple):
    x: Array
    image: Array  # as the last network call estimated them
    noise: Array


def follow(
    predict_noise: Callable[[Array, Array], Array], start: Position, path: Path, count: int
) -> Position:
    """Takes the first `count` steps of `path`, as one compiled loop."""

    def step(index: Array, last: Position) -> Position:
        at = jax.tree.map(lambda part: jnp.asarray(part)[index], path)
        image = jnp.clip((last.x - at.noise * predict_noise(last.x, at.t[None])) / at.signal, -1, 1)
        noise = (last.x - at.signal * image) / at.noise  # so that it agrees with the clipped image
        trend = at.image_trend * (image - last.image) + at.noise_trend * (noise - last.noise)
        return Position(at.next_signal * image + at.next_noise * noise + trend, image, noise)

    return jax.lax.fori_loop(0, count, step, start)


def add_noise(images: Array, noise: Array, t: Array) -> Array:
    signal, spread = (
        jnp.float32(np.sqrt(share))[t, None, None, None] for share in (ALPHA_BAR, 1 - ALPHA_BAR)
    )
    return signal * images + spread * noise


def slerp(u: np.ndarray, v: np.ndarray, share: float) -> np.ndarray:
    """Spherical interpolation, by one angle over the whole array. `share` is `v`'s."""
    cosine = np.vdot(u, v.astype(float)) / max(
        np.linalg.norm(u.astype(float)) * np.linalg.norm(v.astype(float)), 1e-30
    )
    turn = np.arccos(np.clip(cosine, -0.999, 1)) / np.pi
    # Written with sinc, the weights become the linear ones as the angle vanishes.
    first, second = (
        float(part * np.sinc(part * turn) / np.sinc(turn)) for part in (1 - share, share)
    )
    return first * u + second * v
