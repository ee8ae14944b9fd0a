"""MkDocs hooks: put each command's help on its page, and link the pages that docstrings and help name."""

import re
import subprocess
import sys
from pathlib import Path

from mkdocs.exceptions import PluginError

ROOT = Path(__file__).parents[2]


def on_page_markdown(markdown, **_):
    """A page that begins with ``<!-- help: NAME -->`` is replaced by Typer's Markdown for that command."""
    if not (found := re.match(r"<!-- help: (\w+) -->", markdown)):
        return markdown
    command = [sys.executable, "-m", "typer", "--app", "app", f"{found[1]}.cli", "utils", "docs", "--name", found[1]]
    return subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout


def on_page_content(html, page, files, **_):
    """Text such as docs/live.md becomes a link to that page, which must exist."""

    def link(found):
        if (target := files.get_file_from_path(found[1])) is None:
            raise PluginError(f"{page.file.src_uri} names {found[0]}, which does not exist")
        return f'<a href="{target.url_relative_to(page.file)}">{found[0]}</a>'

    return re.sub(r"\bdocs/([\w-]+\.md)", link, html) if page.file.src_uri.startswith("reference/") else html
