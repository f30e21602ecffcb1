from tests.workbench.browsers import browser, tab  # noqa: F401


def test_the_example_in_the_api_page_can_be_sent_from_it(embedded, browser):  # noqa: F811
    with tab(browser) as page:
        fetched = []
        page.on("request", lambda request: fetched.append(request.url))
        page.goto(f"{embedded.url}/docs")
        page.click('[data-path="/v1/posterior"]')
        with page.expect_response("**/v1/posterior") as sent:
            page.click("button.execute")
        assert sent.value.status in (200, 202)
    assert all(url.startswith((embedded.url, "data:")) for url in fetched)
