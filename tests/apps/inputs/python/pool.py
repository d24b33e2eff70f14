"""Tasks for an mpi4py.futures pool, whose workers are spawned or are the job's other ranks."""

from mpi4py.futures import MPIPoolExecutor

COUNTS = range(1000, 20_000, 1000)


def harmonic_number(count: int) -> float:
    return sum(1 / term for term in range(1, count + 1))


if __name__ == "__main__":
    with MPIPoolExecutor(max_workers=2) as pool:
        results = list(pool.map(harmonic_number, COUNTS))
    assert results == list(map(harmonic_number, COUNTS))
    print("result", *results)
