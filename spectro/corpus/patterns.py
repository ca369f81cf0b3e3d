"""Fields from file names."""

from collections.abc import Sequence

import parse
import regex

from spectro.errors import SourceError

_LONGEST_MATCH_S = 1.0


def fields_in(files: Sequence[str], pattern: str) -> list[dict[str, str] | None]:
    """None for a name that does not fit. A pattern with slashes takes as many folders. The suffix may be left out."""
    try:
        parser = parse.compile(pattern)
        # Python's own `re` cannot be stopped, and would hold up the whole app on a pattern with too many readings.
        expression = regex.compile(parser._expression, regex.IGNORECASE | regex.DOTALL)

        def fields_of(file: str) -> dict[str, str] | None:
            tail = "/".join(file.split("/")[-pattern.count("/") - 1 :])
            for text in (tail.rpartition(".")[0], tail):
                if found := expression.fullmatch(text, timeout=_LONGEST_MATCH_S):
                    result = parser.evaluate_result(found)
                    return {name: text[slice(*result.spans[name])] for name in result.named}
            return None

        return list(map(fields_of, files))
    except TimeoutError as error:
        raise SourceError(f"The pattern {pattern} can be read in too many ways. Give it fewer fields.") from error
    except (ValueError, KeyError, regex.error) as error:
        raise SourceError(f"The pattern {pattern} cannot be read. Write it like {{speaker}}_{{take}}.") from error
