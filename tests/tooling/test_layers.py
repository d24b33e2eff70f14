"""The layering check."""

import pytest

from tools.check_layers import find_faults


@pytest.mark.parametrize(
    "file, header, fault",
    [
        ("coll/a.c", '"core/comm.h"', None),
        ("front/ompi/a.c", "<mpi.h>", None),
        ("transport/shm/a.h", '"core/comm.h"', "a.h:2: transport may not include core/comm.h"),
        ("base/a.c", '"../core/comm.h"', "name ../core/comm.h from src/"),
        ("io/a.c", "<mpi.h>", "only the fronts"),
        ("extras/a.c", "<stdio.h>", "extras is not one of the layers"),
    ],
)
def test_includes(tmp_path, file, header, fault):
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_text(f"\n#include {header}\n")
    faults = list(find_faults(tmp_path))
    assert [fault in each for each in faults] == ([True] if fault else [])
