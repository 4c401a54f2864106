"""Each matcher's crop is good enough for it to tell real people apart."""

import pytest

import jaxmorph


@pytest.mark.parametrize("name", ["dlib", "sface"])
def test_matchers_tell_real_people_apart(name, london, sface):
    reference = sorted(london.glob("neutral_front/*.jpg"))[0]
    probes = sorted(london.glob("smiling_front/*.jpg"))[:3]
    matcher = sface if name == "sface" else name

    results = jaxmorph.compare(reference, probes, matcher)
    assert [result.match for result in results] == [True, False, False]
