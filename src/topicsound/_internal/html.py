"""HTML tables for notebooks."""

from collections.abc import Iterable
from html import escape


def render_html_table(
    caption: str, header: Iterable[object], rows: Iterable[Iterable[object]], bold_row_index: int | None = None
) -> str:
    """Render a table whose cells are all escaped."""
    body = "".join(_render_row("td", row, is_bold=index == bold_row_index) for index, row in enumerate(rows))
    head = _render_row("th", header, is_bold=False)
    return f"<p>{_escape_text(caption)}</p><table><thead>{head}</thead><tbody>{body}</tbody></table>"


def _render_row(tag: str, cells: Iterable[object], *, is_bold: bool) -> str:
    style = "text-align:left;font-weight:bold" if is_bold else "text-align:left"
    return "<tr>" + "".join(f'<{tag} style="{style}">{_escape_text(cell)}</{tag}>' for cell in cells) + "</tr>"


def _escape_text(value: object) -> str:
    """Also isolate dollar signs, at which a notebook would start a formula."""
    return escape(str(value)).replace("$", "<span>$</span>")
