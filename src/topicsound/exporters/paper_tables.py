"""The files of the export part "paper_tables"."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

from topicsound.io.atomic import open_atomic, write_text
from topicsound.io.latex import render_latex
from topicsound.io.printed_tables import PrintedTable, render_workbook


def get_paper_table_writers(build_tables: Callable[[], list[PrintedTable]]) -> dict[str, Callable[[Path], None]]:
    """Get the writers of the workbook and of the LaTeX document, which call `build_tables` once between them."""
    get_tables = cache(build_tables)

    def write_workbook(path: Path) -> None:
        data = render_workbook(get_tables())
        with open_atomic(path) as file:
            file.write(data)

    return {"paper_tables": write_workbook, "paper_latex": lambda path: write_text(path, render_latex(get_tables()))}
