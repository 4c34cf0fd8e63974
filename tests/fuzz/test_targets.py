import pytest
from hypothesis import strategies as st

from tests.fuzz import targets
from tests.support import examples

SEEDS = list(targets.seeds())


@pytest.mark.filterwarnings("error", "ignore:Unexpected end-group tag")  # protobuf 3.20 warns
@examples(
    st.sampled_from(SEEDS),
    st.lists(st.tuples(st.floats(0, 1), st.integers(0, 3), st.binary(max_size=3)), max_size=3),
    core=50,
    full=400,
)
def test_mutated_seeds(seed, edits):
    data = bytearray(seed)
    for place, size, replacement in edits:
        at = 1 + int(place * (len(data) - 1))
        data[at : at + size] = replacement
    targets.run(bytes(data))
