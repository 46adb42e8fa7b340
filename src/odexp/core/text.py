"""Users' text, made safe for where it is going."""

import re

_FORMULA_STARTS = ("=", "+", "-", "@")
_SIGNED_NUMBER = re.compile(r"[+-](\d+[.,]?\d*|[.,]\d+)")


def spreadsheet_text(text: str) -> str:
    """Return a cell that no spreadsheet takes for a formula. A signed number, such as a refraction, stays as it is.

    >>> spreadsheet_text("=1+1.jpg"), spreadsheet_text("eye.jpg"), spreadsheet_text("-1.25")
    ("'=1+1.jpg", 'eye.jpg', '-1.25')
    """
    could_run = text.startswith(("\t", "\r")) or text.lstrip().startswith(_FORMULA_STARTS)
    return f"'{text}" if could_run and not _SIGNED_NUMBER.fullmatch(text) else text


def without_spreadsheet_mark(cell: str) -> str:
    """Return the text that `spreadsheet_text` was given.

    >>> without_spreadsheet_mark("'=1+1.jpg"), without_spreadsheet_mark("'t Hart")
    ('=1+1.jpg', "'t Hart")
    """
    return cell[1:] if cell.startswith("'") and spreadsheet_text(cell[1:]) == cell else cell
