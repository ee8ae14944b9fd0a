"""Reading the protein report's tables in a browser."""

import csv
import io
from pathlib import Path


def downloaded(page, table):
    """All the rows of a table, from its CSV button."""
    with page.expect_download() as download:
        page.locator(table).get_by_text("CSV", exact=True).click()
    return list(csv.DictReader(io.StringIO(Path(download.value.path()).read_text("utf-8-sig"))))


def shown(page, table):
    """The rows in sight, as their cells' text by column."""
    read = "rows => rows.map(row => Object.fromEntries([...row.cells].map(td => [td.dataset.title, td.textContent])))"
    return page.locator(f"{table} tbody tr").evaluate_all(read)
