import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from samehand.cluster.stripes import Stripes


@given(st.integers(1, 7), st.integers(1, 9), st.integers(0, 200), st.integers(0, 200))
def test_stripes_deal_rows_as_cards_are_dealt(partitions, width, rows, first):
    stripes, hands = Stripes(partitions, width), [[] for _ in range(partitions)]
    for row in range(rows):
        hands[row // width % partitions].append(row)
    random = np.random.default_rng(rows)
    flags, shuffled = random.random(rows) < 0.5, random.permutation(rows)
    dealt = stripes.split(shuffled)
    assert sorted(dealt) == [partition for partition, hand in enumerate(hands) if hand]
    for partition, hand in enumerate(hands):
        places = np.arange(len(hand))
        assert stripes.count(partition, rows) == len(hand)
        assert stripes.rows_of(partition, places).tolist() == hand
        assert stripes.places_of(np.array(hand, int)).tolist() == places.tolist()
        assert stripes.share(partition, flags).tolist() == flags[hand].tolist()
        assert sorted(dealt.get(partition, [])) == places.tolist()
        ranges = stripes.ranges(partition, first, rows)
        assert [row for ends in ranges for row in range(*ends)] == hand[first:]
