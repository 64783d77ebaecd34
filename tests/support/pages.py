"""Reading the dashboard's pages."""

import html
import re

from axe_playwright_python.sync_playwright import Axe


def words(response, status=200) -> str:
    """The text of a page's main part, on one line."""
    assert response.status_code == status, response.text
    main = response.text.partition("<main>")[2].partition("</main>")[0]
    inline = re.sub(r"</?(a|b|span|code|time|mark|sub)\b[^>]*>", "", main)
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", inline)).split())


def tiles(response) -> list[str]:
    return re.findall(r'<a class="tile [^>]*aria-label="([^"]*)"', response.text)


def serious_findings(page) -> list[str]:
    return [
        f"{page.url}: {one['id']}: {one['nodes'][0]['html']}"
        for one in Axe().run(page).response["violations"]
        if one["impact"] in ("serious", "critical")
    ]
