"""A LaTeX document of captioned tables, for pdfLaTeX, XeLaTeX and LuaLaTeX."""

import re
import unicodedata
from collections.abc import Sequence

from topicsound.io.printed_tables import PrintedTable

_MATH_COMMANDS = {
    **{letter: unicodedata.name(letter).split()[-1].lower() for letter in "αβγδεζηθικμνξπρστυφχψω"},
    **dict(zip("λΔΩ≤≥→", ("lambda", "Delta", "Omega", "leq", "geq", "rightarrow"), strict=True)),
}
_ESCAPES = {
    **{character: f"\\{character}" for character in "&%$#{}"},
    **{character: f"{{{character}}}" for character in "[]*"},  # After \\, these would be its arguments.
    **{character: rf"\ensuremath{{\{name}}}" for character, name in _MATH_COMMANDS.items()},
    "\\": r"\textbackslash{}",
    "_": r"\_",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "`": r"\textasciigrave{}",
    '"': r"\textquotedbl{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "−": r"\ensuremath{-}",
}
# The characters that pdfLaTeX defines in the font encodings T1 and TS1.
_LATIN = r" -~¡-ĥĨ-ķĹ-ľŁ-ňŊ-ťŨ-žȘ-ț–—‘’“”„…€"
_CJK = r"\u1100-\u11ff\u2e80-\ud7af\uf900-\ufaff\uff00-\uffef\U00020000-\U0003ffff"
_TOKEN_PATTERN = re.compile(rf"(?P<cjk>[{_CJK}])|(?P<script>[^{_LATIN}{_CJK}−]+)|(?P<ligature>([-,'])(?=\4))|.")
_MAX_UNBROKEN_CHARACTERS = 18
_MAX_SYMBOL_CHARACTERS = 3  # More Greek letters are a word.
_FONTS_BY_COMMAND = {
    "scripttext": ("Times New Roman", "DejaVu Sans", "Noto Serif"),
    "cjktext": ("Noto Serif CJK SC", "Noto Sans CJK SC", "Songti SC", "SimSun", "FandolSong-Regular.otf"),
}
_CHARACTER_WIDTH_EM = 0.5
_PREAMBLE = r"""% To use a table in a paper, copy its longtable, and load the packages array, booktabs and longtable.
\documentclass{article}
\usepackage[a4paper,margin=2cm]{geometry}
\usepackage{array,booktabs,longtable,iftex}
\ifPDFTeX\usepackage[T1]{fontenc}\IfFileExists{lmodern.sty}{\usepackage{lmodern}}{}\else\usepackage{fontspec}\fi
\setlength{\tabcolsep}{4pt}
\setlength{\extrarowheight}{2pt}
\setlength{\LTcapwidth}{\linewidth}"""


def render_latex(tables: Sequence[PrintedTable]) -> str:
    """Render a complete document with one longtable per table."""
    body = "\n\n".join(map(_render_table, tables))
    lines = [_PREAMBLE, r"\begin{document}", r"\small", "", body, "", r"\end{document}", ""]
    if other_characters := sorted(set(re.findall(rf"[^{_LATIN}\n]", body))):
        lines[:2] = _render_script_support(body, other_characters)
    return "\n".join(lines)


def escape_latex(text: str) -> str:
    """Convert any text to LaTeX that prints it, on one line."""
    text = unicodedata.normalize("NFC", " ".join(text.split()))
    text = "".join(character for character in text if unicodedata.category(character)[0] != "C")
    pieces = re.split(rf"([!-~]{{{_MAX_UNBROKEN_CHARACTERS}}})(?=[!-~]{{3}})", text)  # Odd pieces need a break.
    return "".join(
        _TOKEN_PATTERN.sub(_escape_token, piece) + (r"\allowbreak{}" if index % 2 else "")
        for index, piece in enumerate(pieces)
    )


def _escape_token(match: re.Match[str]) -> str:
    token = match[0]
    if match["cjk"]:
        return rf"\cjktext{{{token}}}\allowbreak{{}}"
    if match["ligature"]:
        return token + r"\kern0pt{}"
    if match["script"] and (len(token) > _MAX_SYMBOL_CHARACTERS or not _ESCAPES.keys() >= set(token)):
        return rf"\scripttext{{{token}}}"
    return "".join(_ESCAPES.get(character, character) for character in token)


def _render_script_support(body: str, characters: Sequence[str]) -> list[str]:
    """Render the preamble and the start of a document that has other scripts. pdfLaTeX prints their code points."""
    lines = ["% !TeX program = xelatex", _PREAMBLE, r"\tracinglostchars=2"]
    for command, fonts in _FONTS_BY_COMMAND.items():
        if f"\\{command}{{" not in body:
            continue
        lines += [
            rf"% \{command} uses the first of these fonts that is installed. Copy these lines with the tables.",
            rf"\newcommand{{\{command}font}}{{}}",
            rf"\DeclareRobustCommand{{\{command}}}[1]{{{{\{command}font #1}}}}",
            r"\ifPDFTeX\else",
            *(rf"\IfFontExistsTF{{{font}}}{{\setfontfamily\{command}font{{{font}}}}}{{%" for font in fonts),
            rf"\AtBeginDocument{{\noindent\textbf{{Some characters need a font such as {fonts[0]}.}}\par}}%",
            "}" * len(fonts) + r"\fi",
        ]
    return [
        *lines,
        r"\ifPDFTeX",
        *(rf"\DeclareUnicodeCharacter{{{code:04X}}}{{(U+{code:04X})\allowbreak}}" for code in map(ord, characters)),
        r"\fi",
        r"\begin{document}",
        r"\ifPDFTeX\noindent\textbf{Compile with XeLaTeX or LuaLaTeX to print the characters shown as U+\dots}\par\fi",
    ]


def _render_table(table: PrintedTable) -> str:
    column_count = len(table.columns)
    fixed_widths = [
        0 if column.stretch else column.count_characters() * _CHARACTER_WIDTH_EM + 0.6 for column in table.columns
    ]
    remaining_width = rf"\dimexpr\linewidth-{sum(fixed_widths):.2f}em-{2 * column_count - 2}\tabcolsep-1pt\relax"
    total_stretch = sum(column.stretch for column in table.columns)
    specifications = [
        rf"  >{{\raggedright\arraybackslash}}p{{{column.stretch / total_stretch:.3f}{remaining_width}}}"
        if column.stretch
        else rf"  >{{\raggedleft\arraybackslash}}p{{{width:.2f}em}}"
        for column, width in zip(table.columns, fixed_widths, strict=True)
    ]
    header = [r"\toprule", _render_row([column.header for column in table.columns]), r"\midrule"]
    rows = zip(*(column.format_cells() for column in table.columns), strict=True)
    return "\n".join(
        [
            r"\begin{longtable}{@{}",
            *specifications,
            "@{}}",
            rf"\caption{{{escape_latex(table.caption)}}}\label{{tab:{table.name.lower().replace(' ', '-')}}}\\",
            *header,
            r"\endfirsthead",
            r"\caption[]{(continued)}\\",
            *header,
            r"\endhead",
            r"\bottomrule",
            r"\endfoot",
            r"\bottomrule",
            rf"\multicolumn{{{column_count}}}{{@{{}}p{{\dimexpr\linewidth-1pt}}@{{}}}}%",
            rf"{{\footnotesize {escape_latex(table.note)}}}\\",
            r"\endlastfoot",
            *map(_render_row, rows),
            r"\end{longtable}",
        ]
    )


def _render_row(cells: Sequence[str]) -> str:
    return " & ".join(map(escape_latex, cells)) + r" \\"
