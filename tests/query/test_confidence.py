import numpy as np
import pytest

from streetloc.query.confidence import confidence


def test_the_same_signs_count_for_less_only_in_a_large_index():
    tiny, town, city, metropolis = (confidence(np.ones(1), [np.log(9)], n) for n in (1, 10**4, 10**5, 10**6))
    assert tiny == town == pytest.approx(0.9)
    assert town > city > metropolis > 0.5
