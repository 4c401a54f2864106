import numpy as np

from jaxmorph.imaging.haar import haar, inverse_haar
from tests.support.parity import Case, channels_last


def test_haar_matches_pywavelets():
    case = Case("haar")
    names = ("cA", "cH", "cV", "cD")
    bands = haar(case.images("image")[0])
    other_bands = haar(case.images("other")[0])
    given = np.stack([channels_last(case.input(f"band_{name}"))[0] for name in names])
    mean_details = (bands[1:] + other_bands[1:]) / 2

    outputs = dict(zip(names, bands, strict=True))
    outputs["inverse"] = inverse_haar(given)
    outputs["fused"] = inverse_haar(np.stack([given[0], *mean_details]))
    case.check({name: x[None] for name, x in outputs.items()})
