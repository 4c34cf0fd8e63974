import importlib.util
from unittest import mock

import numpy as np
import pytest
from hypothesis import example, given, strategies as st

from eventio.queries.frames import repeated
from eventio.showing.files import write_csv

SORTS = st.floats(), st.floats(width=32), st.integers(), st.booleans(), st.text()


@given(st.text(), st.lists(st.tuples(*(st.none() | x for x in SORTS)), min_size=1))
@example("", [(x, -x, 0, True, "") for x in np.outer([1, 1.5], 10.0 ** np.arange(-9, 23)).flat])
def test_the_same_bytes_with_and_without_pyarrow(tmp_path_factory, name, rows):
    pytest.importorskip("pyarrow")
    cells = ([float(x) if isinstance(x, float) else x for x in row] for row in rows)
    columns = {f"{name}{n}": repeated(x) for n, x in enumerate(zip(*cells, strict=True))}
    folder = tmp_path_factory.mktemp("csv")
    write_csv([columns, columns], folder / "with")
    with mock.patch.object(importlib.util, "find_spec", return_value=None):
        write_csv([columns, columns], folder / "without")
    assert (folder / "without").read_bytes() == (folder / "with").read_bytes()
