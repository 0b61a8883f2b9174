"""Drawing ahead changes neither what is drawn nor where an error shows."""

import pytest

from ttconform.strategies.streams import Ahead


def test_a_prepared_item_keeps_its_place_and_so_does_an_error():
    ahead, taken = Ahead(6 // number for number in (1, 2, 0)), []
    for _ in range(2):
        taken.append(next(ahead))
        ahead.prepare()
        ahead.prepare()
    assert taken == [6, 3]
    with pytest.raises(ZeroDivisionError):
        next(ahead)
