"""Work outlasts the page, or the page says that it will not."""

from tests.workbench.browsers import refuse_storage
from tests.workbench.driver import Workbench
from tests.workbench.questions import MODEL, question

TWO_CHANGES_AND_NO_ROOM_FOR_THE_FIRST = """() => {
    const { commit } = IDBTransaction.prototype;
    IDBTransaction.prototype.commit = function () {
        IDBTransaction.prototype.commit = commit;
        this.abort();
    };
    document.querySelector("[data-pointer='/model/once']").click();
    document.querySelector("#links-card [value=matrix]").click();
}"""
NO_GOODBYE = """addEventListener("pagehide", (event) => event.stopImmediatePropagation(), true)"""
"""As when a tab crashes, or the browser puts it to sleep to save memory."""


def test_each_tab_keeps_its_own_work_through_a_failed_write_and_a_crash_or_says_that_it_cannot(bench, embedded):
    bench.load(question(), answered=False)
    bench.page.evaluate(TWO_CHANGES_AND_NO_ROOM_FOR_THE_FIRST)
    changed = question(model=MODEL | {"once": True})
    with bench.page.context.new_page() as page:
        other = Workbench(page, embedded.url)
        assert other.request() == changed, "a new tab takes up the latest work"
        other.load(question("other"), answered=False)
        bench.page.evaluate(NO_GOODBYE)
        bench.reload()
        assert bench.request() == changed

        refuse_storage(page)
        other.reload()
        assert other.links()
        assert page.text_content("#alerts") == "This browser is not keeping your work, so save it as JSON. Denied."
