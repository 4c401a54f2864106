"""Face demorphing (Ferrara et al. 2018): the landmark morph, run backwards from the live capture."""

import cv2
import numpy as np

from jaxmorph.faces import regions
from jaxmorph.faces.finding.landmarks import Face
from jaxmorph.faces.overlay import Overlay
from jaxmorph.faces.smile import smile_between
from jaxmorph.imaging.masks import hull_mask
from jaxmorph.imaging.warp import signed_areas, triangulate
from jaxmorph.methods.protocols import Recovered

SMALLEST_AREA_KEPT = 0.25  # of a triangle's area in the document
SHAPE_NOISE = 0.15  # landmarks err by a pixel or two, so large steps in shape are held back
SHAPE_GAIN = 1.2  # makes up for the parts of the difference that are left alone
SMILE_HIDING_THE_MOUTH = 0.6  # in average smiles
# In eye distances. Finer detail never lines up between two sittings, and coarser shading is the light's.
TEXTURE_BLUR, LIGHT_BLUR, RELIGHT_BLUR = 0.012, 0.3, 0.2
LIGHT_SIDE = 48
BLACK_LEVEL = 20  # added before the logarithm, which would otherwise amplify the noise in shadows
LARGEST_CHANGE = 0.5  # of a pixel's log luminance: hair, glasses and highlights that only one photo has stay mild
# A morph seldom differs from its criminal by this much: in eye distances, and in log luminance.
USUAL_MOVE, USUAL_DIFFERENCE = 0.06, 0.25
DIFFERENCE_BLUR = 0.05
USUAL_SHARE = 1.1  # the same over the whole face, as a share of the document's own contrast
HIGHLIGHT = 0.03  # how far the brightest channel may be pushed past white


def unfolded(shape: np.ndarray, moves: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """`shape + moves`, with the corners of any triangle that would collapse or flip moving more as one."""
    before, moves = signed_areas(shape, triangles), moves.copy()
    for _ in range(200):
        folding = triangles[
            signed_areas(shape + moves, triangles) * np.sign(before)
            < SMALLEST_AREA_KEPT * np.abs(before)
        ]
        if not len(folding):
            break
        for corners in folding:
            moves[corners] += 0.5 * (moves[corners].mean(0) - moves[corners])
        moves[68:] = 0
    return shape + moves


def log_luminance(photo: np.ndarray, blur: float) -> np.ndarray:
    grey = cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY).astype(np.float32)
    return np.log(cv2.GaussianBlur(grey, (0, 0), blur) + BLACK_LEVEL)


def light_of(values: np.ndarray, face: np.ndarray, blur: float) -> np.ndarray:
    """The coarse shading in `values`, read from within the mask `face` alone."""

    def smooth(plane: np.ndarray) -> np.ndarray:
        small = cv2.resize(plane, (LIGHT_SIDE, LIGHT_SIDE), interpolation=cv2.INTER_AREA)
        return cv2.GaussianBlur(small, (0, 0), blur * LIGHT_SIDE / len(plane))

    return cv2.resize(smooth(values * face) / (smooth(face) + 1e-4), face.shape)


def texture(photo: np.ndarray, face: np.ndarray, eyes: float) -> np.ndarray:
    luminance = log_luminance(photo, TEXTURE_BLUR * eyes)
    return luminance - light_of(luminance, face, LIGHT_BLUR * eyes)


def relit(photo: np.ndarray, like: np.ndarray, face: np.ndarray, eyes: float) -> np.ndarray:
    """`photo` in the light of `like`. In shadow, its texture would otherwise seem to be missing."""
    own, wanted = (
        light_of(
            cv2.cvtColor(each, cv2.COLOR_RGB2GRAY).astype(np.float32), face, RELIGHT_BLUR * eyes
        )
        + 1
        for each in (photo, like)
    )
    return photo * (wanted / own)[..., None]


def credence(squares: np.ndarray, usual: float) -> np.ndarray:
    """Near 1 for a difference of the usual size. A far larger one is pose, expression, glasses or a wrong landmark."""
    return 1 / (1 + (squares / usual**2) ** 2)


def subtract(
    pair: Overlay, factor: float, restrained: bool = True
) -> tuple[np.ndarray, np.ndarray]:
    """The document's square and its shape, with a share `factor` of the live person taken out.

    A picture for people is `restrained` where the photos disagree too much. The detector measures that disagreement.
    """
    gain = factor / (1 - factor)  # (morph - f live) / (1 - f) = morph + gain (morph - live)
    size, eyes, triangles = (
        len(pair.host),
        regions.eye_distance(pair.host_shape),
        triangulate(pair.host_shape),
    )

    smiles, expression = smile_between(pair.host_shape, pair.guest_shape)
    away = pair.host_shape - pair.guest_shape
    # Away from the live person, not from their expression or the turn of their head.
    away[:68] = regions.symmetric(away[:68] + expression, pair.host_shape)
    if restrained:
        away *= credence(np.square(away[17:68] / eyes).sum(1).mean(), USUAL_MOVE)
    shape = unfolded(
        pair.host_shape, away * SHAPE_GAIN * gain / (1 + SHAPE_NOISE * gain), triangles
    )
    morph, live = pair.warped_to(shape, triangles)

    face = hull_mask(
        regions.with_forehead(shape[:68]), size, margin=-0.04 * eyes, softness=0.05 * eyes
    )[..., 0]
    mouth = hull_mask(shape[regions.MOUTH], size, margin=0.1 * eyes, softness=0.08 * eyes)[..., 0]
    weight = face * (1 - mouth * min(abs(smiles) / SMILE_HIDING_THE_MOUTH, 1))
    if restrained:
        live = relit(live, morph, face, eyes)
    own, other = texture(morph, face, eyes), texture(live, face, eyes)
    # Contrast is partly the camera's and partly the person's, so the two are brought halfway together.
    other *= (np.vdot(weight, own**2) / (np.vdot(weight, other**2) + 1e-6)) ** 0.25
    change = weight * LARGEST_CHANGE * np.tanh(gain * (own - other) / LARGEST_CHANGE)
    if restrained:
        change *= credence(
            cv2.GaussianBlur(np.square(own - other), (0, 0), DIFFERENCE_BLUR * eyes),
            USUAL_DIFFERENCE,
        )
        change *= credence(
            np.vdot(weight, np.square(own - other)) / (np.vdot(weight, own**2) + 1e-6), USUAL_SHARE
        )
        headroom = (
            np.log((255 + BLACK_LEVEL) / (morph.max(-1).astype(np.float32) + BLACK_LEVEL))
            + HIGHLIGHT
        )
        change = np.where(change > 0, headroom * np.tanh(change / headroom), change)
    square = (morph.astype(np.float32) + BLACK_LEVEL) * np.exp(change)[..., None] - BLACK_LEVEL
    return np.clip(np.round(square), 0, 255).astype(np.uint8), shape


class LandmarkDemorpher:
    """Changes only the face, in the document's own frame."""

    def __call__(
        self, document: Face, live: Face, factor: float | None, estimate: float
    ) -> Recovered:
        factor, pair = estimate if factor is None else factor, Overlay.of(document, live)
        return Recovered(pair.pasted(subtract(pair, factor)[0]), factor, keeps_the_frame=True)
