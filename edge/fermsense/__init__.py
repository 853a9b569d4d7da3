"""The daemon that runs on the Raspberry Pi."""

import os

__version__ = "0.1.0"

# Our matrices are small: a BLAS thread pool only adds memory and spinning.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
