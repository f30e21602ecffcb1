"""The HTTP service and the command line."""

import os

# Jobs are spread over processes, so NumPy's threads would only compete with them. It reads this when first imported.
os.environ.setdefault("OMP_NUM_THREADS", "1")
