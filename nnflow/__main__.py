"""The `nnflow` command."""

import gc
import os
import sys

from nnflow.cli import receipt


def main() -> None:
    arguments = sys.argv[1:]
    if receipt.replay(arguments):
        return
    # Stages hold BLAS to one thread anyway, and it loads faster without starting more.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    # Imports make many objects and little garbage; so does shutting down.
    gc.set_threshold(1_000_000)
    from nnflow.cli.app import invoke

    status = invoke(arguments)
    gc.freeze()
    sys.exit(status)


if __name__ == "__main__":
    main()
