"""Lines of text straight into rows of numbers, several times faster than through a general parser."""

import numpy as np
import pyarrow as pa

from epiloom.compiled import kernel
from epiloom.data import Array
from epiloom.readers.text import NO_NUMBER

SKIP, KEY, BEYOND = -1, -2, -3  # what a column is for, if not for a value
TAB, NEWLINE, RETURN, SPACE, QUOTE, PERCENT, PLUS, COMMA, MINUS, POINT, ZERO = b'\t\n\r "%+,-.0'
LOWER_CASE, LETTER_E = 32, ord("e")
POWERS = 10.0 ** np.arange(64)
# Each spelling of a missing value as one integer, so that a cell is compared in a step.
MISSING_CODES = np.array(sorted(int.from_bytes(cell.encode()) for cell in NO_NUMBER if len(cell) < 8))


def parse_lines(text: Array, delimiter: str, slots: Array, values: Array, counts: int = 0) -> tuple[pa.Array, Array]:
    """Fill a row of `values` from each line. `slots` gives each cell's column in it, or SKIP or KEY.

    The first `counts` columns take no decimals, since 10.000 could be ten thousand. Returns each line's key cells,
    each followed by a tab, and which lines have something unusual, for a slower parser to read or to explain.
    """
    keys, ends, odd = np.empty(len(text), np.uint8), np.zeros(len(values) + 1, np.int32), np.empty(len(values), bool)
    _parse(text, ord(delimiter), slots, counts, values, keys, ends, odd)
    return pa.StringArray.from_buffers(len(values), pa.py_buffer(ends), pa.py_buffer(keys[: ends[-1]].copy())), odd


@kernel
def _parse(
    text: Array, delimiter: int, slots: Array, counts: int, values: Array, keys: Array, ends: Array, odd: Array
) -> None:
    one = np.uint64(1)  # unsigned, so that no index is checked for being negative
    at, filled = np.uint64(0), np.uint64(0)
    for row in range(len(values)):
        good, column = True, 0
        while True:
            # Cells such as `0.123,` and `-4.5,` fill most matrices. A call here would slow files with short lines.
            while column < len(slots) and slots[column] >= counts:
                negative = text[at] == MINUS
                first = at + np.uint64(negative)
                whole = text[first] - ZERO
                if not (0 <= whole <= 9 and text[first + one] == POINT):
                    break
                end = first = first + one + one
                while 0 <= text[end] - ZERO <= 9:
                    whole = whole * 10 + (text[end] - ZERO)
                    end += one
                if text[end] != delimiter or end - first > 17:
                    break
                values[row, np.uint64(slots[column])] = whole / POWERS[end - first] * (1 - 2 * negative)
                at, column = end + one, column + 1
            slot = slots[column] if column < len(slots) else BEYOND
            while text[at] == SPACE and delimiter != SPACE:
                at += one
            quoted = text[at] == QUOTE
            if quoted:
                at += one
            closer, start, read = QUOTE if quoted else delimiter, at, False
            if slot >= 0:
                negative = text[at] == MINUS
                if negative:
                    at += one
                whole, digits, exponent = 0, 0, 0
                while 0 <= text[at] - ZERO <= 9:
                    whole = whole * 10 + (text[at] - ZERO)
                    digits += 1
                    at += one
                read = digits < 10
                if text[at] == POINT or (text[at] == COMMA and closer != COMMA):
                    read &= slot >= counts
                    at += one
                    while 0 <= text[at] - ZERO <= 9:
                        if digits < 18:
                            whole = whole * 10 + (text[at] - ZERO)
                            exponent -= 1
                        digits += 1
                        at += one
                if text[at] != closer:
                    if text[at] | LOWER_CASE == LETTER_E:
                        at += one
                        sign, power = -1 if text[at] == MINUS else 1, 0
                        if text[at] == MINUS or text[at] == PLUS:
                            at += one
                        read &= 0 <= text[at] - ZERO <= 9
                        while 0 <= text[at] - ZERO <= 9:
                            power = min(power * 10 + (text[at] - ZERO), 1000)
                            at += one
                        exponent += sign * power
                    if text[at] == PERCENT:
                        exponent -= 2
                        at += one
                    while text[at] == RETURN or (text[at] == SPACE and closer != SPACE):
                        at += one
                    read &= text[at] == closer or text[at] == NEWLINE
                read &= digits > 0 and (exponent == 0 or (exponent < 0 and slot >= counts))
                if read:
                    number = whole / POWERS[min(-exponent, 63)]
                    values[row, slot] = -number if negative else number
            if not read:
                at, code = start, 0
                while text[at] != closer and text[at] != NEWLINE:
                    if text[at] != RETURN:
                        if slot == KEY:
                            keys[filled] = text[at]
                            filled += one
                            good &= text[at] > SPACE and text[at] < 127 and text[at] != QUOTE
                        else:
                            letter = text[at] | LOWER_CASE if 65 <= text[at] <= 90 else text[at]
                            code = code * 256 + letter if code < 2**48 else 2**60
                    at += one
                if slot == KEY:
                    keys[filled] = TAB
                    filled += one
                    good &= bool(at > start)
                elif slot >= 0:
                    values[row, slot] = np.nan
                    known = False
                    for missing in MISSING_CODES:
                        known |= bool(code == missing)
                    good &= known
                elif slot == BEYOND:
                    good &= code == 0
                if column == 0:
                    good &= text[start] != 35 and text[start] != 33  # a remark
            if quoted:
                good &= text[at] == QUOTE
                if text[at] == QUOTE:
                    at += one
                while text[at] == RETURN:
                    at += one
            column += 1
            if text[at] != delimiter:
                break
            at += one
        odd[row] = not (good and text[at] == NEWLINE and column >= len(slots))
        while text[at] != NEWLINE:
            at += one
        at += one
        ends[row + 1] = filled
