"""Numbers as people type them."""

import math
import re

from jawplan.errors import JawplanError

FULL_WIDTH = str.maketrans("＋－，．", "+-,.")
MINUS_SIGNS = str.maketrans(dict.fromkeys("\N{MINUS SIGN}\N{HYPHEN}\N{FIGURE DASH}\N{EN DASH}\N{EM DASH}", "-"))
UNIT = re.compile(r"\s*(mm|[°º˚]|deg(rees?)?)\s*$", re.IGNORECASE)
PLAIN = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE)
GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(?P<group>[., '’])\d{3}((?P=group)\d{3})*(?!(?P=group))[.,]\d+")
COULD_BE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


def parse_number(text: str, decimal_comma: bool = False) -> float:
    """Takes either decimal mark, any minus sign and a trailing mm or degree sign.

    "1,234" is refused as ambiguous, unless the caller knows that `decimal_comma` is in use.
    """
    bare = " ".join(UNIT.sub("", text).translate(FULL_WIDTH | MINUS_SIGNS).split())
    bare = re.sub(r"^([+-])\s+", r"\1", bare)
    if COULD_BE_THOUSANDS.fullmatch(bare) and not decimal_comma:
        raise JawplanError(
            f'"{bare}" could mean {bare.replace(",", ".")} or {bare.replace(",", "")}; type one of those.'
        )
    if grouped := GROUPED.fullmatch(bare):
        bare = bare.replace(grouped["group"], "")
    if not PLAIN.fullmatch(bare) or not math.isfinite(number := float(bare.replace(",", "."))):
        raise JawplanError(f'"{text.strip()}" is not a number; type one such as 4.5 or -2.')
    return number
