"""Running jobs: the table of operations, the stores that keep jobs and the runners that compute them."""
