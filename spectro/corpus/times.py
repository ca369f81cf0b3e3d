"""Times as people and spreadsheets write them."""

import re
import unicodedata
from collections.abc import Iterable

_CLOCK = re.compile(r"(?:(\d+):)?(\d+):(\d\d(?:[.,]\d+)?)")
_THOUSANDS = r"[1-9]\d{{0,2}}({0}\d{{3}})+"


class TimeReader:
    """Reads seconds. All of a table's times together decide whether `1,234` has a decimal comma."""

    def __init__(self, texts: Iterable[str]) -> None:
        numbers = [_bare(text) for text in texts if ":" not in text]
        self._marks = {mark for mark in ".," if any(_has_decimal(number, mark) for number in numbers)}

    def seconds(self, text: str) -> float:
        """Raises a ValueError that ends the sentence "<text> ..."."""
        if clock := _CLOCK.fullmatch(text):
            return int(clock[1] or 0) * 3600 + int(clock[2]) * 60 + float(clock[3].replace(",", "."))
        number = _bare(text)
        if "," in number and not _has_decimal(number, ",") and not _has_decimal(number, "."):
            if len(self._marks) != 1:
                raise ValueError("could have a decimal comma or a thousands separator; write it with a decimal point")
            decimal = next(iter(self._marks))
        elif self._marks == {","}:
            decimal = ","
        else:
            decimal = "," if _has_decimal(number, ",") else "."
        number = number.replace("," if decimal == "." else ".", "").replace(",", ".")
        if not re.fullmatch(r"(\+?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,2})?|-0\.?0*)", number):
            raise ValueError("is not a time in seconds, such as 12.5 or 1:02.5")
        return abs(float(number))


def _bare(text: str) -> str:
    return re.sub(r"[\s'’]|(s|sec)$", "", unicodedata.normalize("NFKC", text))


def _has_decimal(number: str, mark: str) -> bool:
    """Whether `mark` can only be the decimal mark of this number."""
    last = max(number.rfind("."), number.rfind(","))
    return last >= 0 and number[last] == mark and not re.fullmatch(_THOUSANDS.format(re.escape(mark)), number)
