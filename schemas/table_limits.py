"""Limits on what the files of one upload may hold. They are outside `tables`, which is slow to import."""

UNPACKED_BYTES = 128 * 2**20
"""All the files, once gzip and workbooks are unpacked."""
ROWS = 20_000_000
"""In a file of text, or times in one of its columns of lists."""
CELLS = 20_000_000
"""In workbooks or a JSON export, where cells that take no room in the file take some once read."""
CONTAINERS, BYTES_PER_CONTAINER = 3_000_000, 10
"""Objects and lists in a JSON export; or one for each so many bytes, if that is more. Each takes 70 once read."""
WORKBOOK_MEMORY_BYTES = 2**30


def stated() -> dict[str, int]:
    """The limits by name, as `/v1/info` shows them."""
    return {f"table_{name.lower()}": value for name, value in globals().items() if name.isupper()}
