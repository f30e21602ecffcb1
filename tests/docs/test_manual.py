"""The manual's code runs, and prints what is shown. `make docs` checks its links."""

import pytest

from tests.docs.pages import PAGES, ROUTES, Reader, blocks, reads_as


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)])
def test_a_page_can_be_followed(page, embedded, tmp_path):
    Reader(embedded, tmp_path).follow(page)


def test_every_operation_has_an_example():
    assert {block.route for page in PAGES for block in blocks(page)} >= set(ROUTES.values())


@pytest.mark.parametrize(
    ("shown", "printed", "alike"),
    [
        ("event  0.39\n", "event 0.394", True),
        ("event 0.39", "event 0.41", False),
        ("event 0.39", "event -0.39", False),
        ("event 0.39", "rate 0.39", False),
        ("1000 trials", "1001 trials", False),
        ("a b", "a b c", False),
        ("b c", "a b c", False),
        ("a … c d", "a c b c d", True),
        ("a … d …", "a b c", False),
        ("… b …", "a b c", True),
    ],
)
def test_shown_output_is_held_to_its_words_and_figures(shown, printed, alike):
    assert reads_as(shown, printed) == alike
