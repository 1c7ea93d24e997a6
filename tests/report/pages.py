"""What a reader does with a page."""

import re


def chapter(page, title):
    return page.locator("article").filter(has=page.get_by_role("heading", level=2, name=title, exact=True))


def column(table, number):
    return table.locator(f"tbody tr:visible td:nth-child({number})").all_inner_texts()


def all_drawn(page):
    """Whether every figure on show is drawn, with a number wherever one belongs."""
    drawings = page.locator(".drawing:visible").evaluate_all("all => all.map(each => each.innerHTML)")
    return bool(drawings) and all("<svg" in each and not re.search("NaN|Infinity|undefined", each) for each in drawings)


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def search(page, text):
    """The answer to a search of all results."""
    box = page.get_by_role("searchbox", name="Search all results")
    box.fill("")
    page.locator("#answer:empty").wait_for(state="attached")
    box.fill(text)
    return page.locator("#answer:not(:empty)").inner_text()


def choose(picker, index):
    """Pick a figure, and wait until it has replaced the one before."""
    before = picker.locator("svg").element_handle()
    picker.locator("select").select_option(index=index)
    before.wait_for_element_state("hidden")


def point_at(figure, path, beside=0):
    """What the pointer shows at the start of the last path that this selector finds."""
    figure.scroll_into_view_if_needed()
    figure.page.evaluate("new Promise(requestAnimationFrame)")  # scrolling puts the tooltip away
    x, y = map(float, re.findall(r"[\d.]+", figure.locator(path).last.get_attribute("d"))[:2])
    figure.locator("svg").hover(position={"x": x + beside, "y": y})
    return figure.page.locator(".tooltip").inner_text()
