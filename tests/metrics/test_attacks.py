"""Each morph's outcome. The tests of score files compare the rates with other tools'."""

import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from jaxmorph.metrics.attacks import per_morph

ATTEMPTS = st.lists(st.tuples(st.integers(0, 3), st.integers(0, 1), st.booleans()), min_size=1)


@given(ATTEMPTS)
def test_the_attack_rates_are_ordered(attempts):
    table = pd.DataFrame(attempts, columns=["morph", "subject", "match"])
    rates = per_morph(table, table["match"].to_numpy())
    assert (rates["fmmpmr"] <= rates["mmpmr_prodavg"]).all()
    assert (rates["mmpmr_prodavg"] <= rates["mmpmr"]).all()
