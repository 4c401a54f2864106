"""Geometric changes to single photos, on the host. Coordinates are (x, y), with pixel centres at whole numbers."""

import functools

import cv2
import numpy as np


def resize(photo: np.ndarray, width: int, height: int) -> np.ndarray:
    if photo.shape[:2] == (height, width):
        return photo
    return cv2.resize(
        photo,
        (width, height),
        interpolation=cv2.INTER_AREA if width < photo.shape[1] else cv2.INTER_CUBIC,
    )


def rescale_points(points: np.ndarray, factor: float | np.ndarray) -> np.ndarray:
    """Where `points` lie once their photo has been resized by `factor`."""
    return (points + 0.5) * factor - 0.5


def scaling(factor: float) -> np.ndarray:
    """The transform of a resize by `factor`."""
    return np.array([[factor, 0, (factor - 1) / 2], [0, factor, (factor - 1) / 2]])


def fit_similarity(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The 2x3 rotation, scale and shift that takes `source` points nearest to `target`, by least squares."""
    a, b = source @ [1, 1j], target @ [1, 1j]
    factor = np.vdot(a - a.mean(), b - b.mean()) / np.vdot(a - a.mean(), a - a.mean())
    shift = b.mean() - factor * a.mean()
    return np.array(
        [[factor.real, -factor.imag, shift.real], [factor.imag, factor.real, shift.imag]]
    )


def transform_points(transform: np.ndarray, points: np.ndarray) -> np.ndarray:
    return points @ transform[:, :2].T + transform[:, 2]


@functools.lru_cache(4)
def pixel_grid(size: int) -> np.ndarray:
    grid = np.dstack(np.meshgrid(*[np.arange(size, dtype=np.float32)] * 2))
    grid.flags.writeable = False
    return grid


def warp(photo: np.ndarray, sources: np.ndarray) -> np.ndarray:
    """Each output pixel takes the photo's colour at its entry of `sources`, `[H, W, 2]`. Borders are mirrored."""
    return cv2.remap(
        photo,
        np.ascontiguousarray(sources, np.float32),
        None,
        cv2.INTER_CUBIC,
        borderMode=cv2.BORDER_REFLECT_101,
    )  # type: ignore[call-overload]


def similarity_sources(transform: np.ndarray, size: int) -> np.ndarray:
    return cv2.transform(pixel_grid(size), cv2.invertAffineTransform(transform))


def warp_similarity(photo: np.ndarray, transform: np.ndarray, size: int) -> np.ndarray:
    """The `size` px square that `transform` maps the photo to, averaged first where it shrinks."""
    sources = similarity_sources(transform, size)
    if (scale := float(np.hypot(*transform[0, :2]))) < 1:
        sides = np.array(photo.shape[1::-1])
        reduced = np.maximum(np.round(sides * scale), 1).astype(int)
        photo, sources = resize(photo, *reduced), rescale_points(sources, reduced / sides)
    return warp(photo, sources)


def thin_plate_sources(target: np.ndarray, shapes: np.ndarray, size: int) -> list[np.ndarray]:
    """For each of `shapes`, `[N, points, 2]`, the smooth `sources` that move its points onto `target`."""

    def basis(points: np.ndarray) -> np.ndarray:
        squares = np.square(np.abs((points @ [1, 1j])[:, None] - target @ [1, 1j]) / size)
        return np.hstack(
            [squares * np.log(squares + 1e-12), np.ones((len(points), 1)), points / size]
        )

    system = np.vstack([basis(target), np.hstack([basis(target)[:, -3:].T, np.zeros((3, 3))])])
    system[np.diag_indices(len(target))] += (
        1e-4  # the lips' inner points coincide when the mouth is closed
    )
    shifts = np.pad(np.hstack(list(shapes - target)), ((0, 3), (0, 0)))
    coarse = min(size, 32)  # the spline is smooth, so it is evaluated sparsely
    nodes = rescale_points(pixel_grid(coarse), size / coarse).reshape(-1, 2)
    fields = (
        (basis(nodes) @ np.linalg.solve(system, shifts))
        .reshape(coarse, coarse, -1, 2)
        .astype(np.float32)
    )
    return [
        pixel_grid(size) + cv2.resize(fields[:, :, index], (size, size))
        for index in range(len(shapes))
    ]


def frame_points(size: int) -> np.ndarray:
    """The corners and edge midpoints of a square photo, which hold its border still in a warp."""
    return (size - 1) * np.array(
        [(x, y) for x in (0, 0.5, 1) for y in (0, 0.5, 1) if (x, y) != (0.5, 0.5)]
    )


def triangulate(points: np.ndarray) -> np.ndarray:
    from scipy.spatial import Delaunay

    return Delaunay(points).simplices


def signed_areas(points: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    a, b, c = (points @ [1, 1j])[triangles.T]
    return ((b - a).conj() * (c - a)).imag / 2


def interpolate_shifts(
    points: np.ndarray, shifts: np.ndarray, triangles: np.ndarray, size: int
) -> np.ndarray:
    """`[size, size, 2]`: the `shifts` of `points`, spread linearly over each triangle."""
    triangles = triangles[np.abs(signed_areas(points, triangles)) > 1e-2]
    planes = np.linalg.solve(
        np.pad(points[triangles], ((0, 0), (0, 0), (0, 1)), constant_values=1), shifts[triangles]
    )
    owners = np.zeros((size, size), np.uint8)
    for number, corners in enumerate(np.round(16 * points[triangles]).astype(np.int32), 1):
        cv2.fillConvexPoly(owners, corners, number, shift=4)
    table = np.zeros((3, 256, 1, 2), np.float32)
    table[:, 1 : len(planes) + 1, 0] = planes.swapaxes(0, 1)
    by_x, by_y, constant = (cv2.LUT(cv2.merge([owners, owners]), part) for part in table)
    steps = np.arange(size, dtype=np.float32)
    field = (
        by_x.reshape(size, -1) * steps.repeat(2)
        + by_y.reshape(size, -1) * steps[:, None]
        + constant.reshape(size, -1)
    )
    # A sliver's plane is steep, and the pixels along its edge lie just outside it.
    return np.clip(field, shifts.min(), shifts.max(), out=field).reshape(size, size, 2)


def warp_between(
    a: np.ndarray, a_points: np.ndarray, b: np.ndarray, b_points: np.ndarray, share: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Two squares of one size, warped over a Delaunay mesh to the shape that is `share` of `b`'s; and that shape."""
    size, moves = len(a), b_points - a_points
    shape = a_points + share * moves
    mesh = np.vstack([shape, frame_points(size)])
    # Both warps follow one field, in opposite directions.
    shifts = interpolate_shifts(
        mesh, np.pad(moves, ((0, len(mesh) - len(shape)), (0, 0))), triangulate(mesh), size
    )
    a_sources = cv2.scaleAdd(shifts, -share, pixel_grid(size))
    return warp(a, a_sources), warp(b, a_sources + shifts), shape
