"""Solves a batch that is spread over a Dask cluster, a block of matrices at a time.

warpmat's functions can be pickled, and importing it touches no GPU. So with CuPy blocks and a worker for
each GPU, as dask-cuda makes them, the same lines run on many GPUs.
"""

import argparse

import dask.array as da
from distributed import Client, LocalCluster

import warpmat


def main(client: Client, count: int = 200_000, n: int = 6) -> None:
    rng = da.random.default_rng(0)
    # Only the batch axis is cut, so each block holds whole matrices.
    a = rng.uniform(-1, 1, size=(count, n, n), chunks=(count // 8, n, n)) + n * da.eye(n)
    b = rng.uniform(-1, 1, size=(count, n, 1), chunks=(count // 8, n, 1))

    x = da.map_blocks(warpmat.solve, a, b, chunks=b.chunks, meta=b._meta).persist()

    residual = abs(da.map_blocks(warpmat.matmul, a, x, chunks=b.chunks, meta=b._meta) - b).max().compute()
    workers = {worker for holders in client.who_has(client.futures_of(x)).values() for worker in holders}
    print(f"Solved {count} systems on {len(workers)} workers; the largest residual is {residual:.1e}")
    assert residual < 1e-13


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scheduler", nargs="?", help="a cluster's address; without one, two local processes")
    scheduler = parser.parse_args().scheduler
    with Client(
        scheduler or LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None)
    ) as client:
        main(client)
