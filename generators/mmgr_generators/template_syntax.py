"""Correcting or rejecting the parts of a prompt template that would not be sent as their author meant."""

import re
from collections.abc import Collection
from string import Template

from mmgr_core.errors import MmgrError

QUOTING_ADVICE = "Double each backslash of LaTeX. In YAML, single quotes or a | block keep any text as it is."

# The characters that JSON or YAML decodes from the start of a LaTeX command, and that no prompt contains.
_ESCAPES = {
    "\a": r"\a",
    "\b": r"\b",
    "\x1b": r"\e",
    "\f": r"\f",
    "\r": r"\r",
    "\v": r"\v",
    "\x85": r"\N",
    "\u2028": r"\L",
    "\u2029": r"\P",
}
# Either a LaTeX command, or a newline or a tab before other text.
_AMBIGUOUS_ESCAPE = re.compile(
    r"(?<!\\)(?:\\\\)*(\\(?:"
    r"n(?:abla|e|eg|eq|earrow|ewline|exists|i|geq?|leq?|mid|oindent|olimits|onumber|ot|otin|parallel|u|"
    r"subseteq)|"
    r"t(?:ag|anh?|au|binom|ext(?:bf|color|it|rm|sf|style|tt)?|frac|herefore|heta|ilde|imes|o|op|riangle)"
    r"))(?![A-Za-z])"
)
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")
_ARGUMENT = r"\{(?:[^{}]|\{[^{}]*\})*\}"
_PLACEHOLDER = re.compile(
    rf"""
    \$\$ | \$\{{\w+\}} | \$\w+                                     # This syntax.
    | \\(?![nt]\{{)[A-Za-z]+(?:{_ARGUMENT})+ | [\^_]\{{\d*\}}      # LaTeX.
    | \#?\{{\{{\s*(?P<jinja>\w*)\s*\}}\}}
    | \#?\{{\s*(?P<format>\w*)(?:![rs]|:[ds])?\s*\}}
    | %\((?P<named>\w+)\)[ds]
    | (?<![\w%])%(?P<positional>)[ds]\b
    | (?:<<?|\[\[?|%|@)(?P<bracketed>prompt)\b(?:>>?|\]\]?|%|@)?
    """,
    re.VERBOSE | re.IGNORECASE,
)
# Names that are no field, but that other tools give to the text of a problem.
_PROBLEM_NAME = re.compile(r"0?|(\w+_)?(prompt|question|query|input|instructions?|task|text|description)")


def restore_latex(template: str, source: str) -> str:
    """Undo the decoding of LaTeX commands, such as `\\boxed`, as escape sequences.

    Args:
        template: The decoded value of a double-quoted string.
        source: That string as the file holds it.

    Raises:
        MmgrError: An escape may be a LaTeX command or whitespace, or it gives another control character.
    """
    if match := _AMBIGUOUS_ESCAPE.search(source):
        character = "newline" if match[1][1] == "n" else "tab"
        raise MmgrError(f"in double quotes, {match[1]} starts with a {character}. {QUOTING_ADVICE}")
    for character, escape in _ESCAPES.items():
        if escape in source:
            template = re.sub(f"{character}(?=[A-Za-z])", re.escape(escape), template)
    if match := _CONTROL_CHARACTER.search(template):
        raise MmgrError(f"the template has the control character {match[0]!r}. {QUOTING_ADVICE}")
    return template


def convert_placeholders(template: str, field_names: Collection[str]) -> str:
    """Rewrite `{name}`, `{{name}}`, `%(name)s` and the like as `$name`, for each name in `field_names`.

    Raises:
        MmgrError: Some text may be a placeholder or literal, or a `$` starts no placeholder.
    """
    has_placeholders = bool(Template(template).get_identifiers())
    literals = []

    def convert_match(match: re.Match[str]) -> str:
        if not match.lastgroup or (has_placeholders and match.lastgroup == "bracketed"):
            literals.append(match[0])
            return match[0]
        name = match[match.lastgroup].lower()
        if name in field_names and not has_placeholders and match.lastgroup != "bracketed":
            return f"${{{name}}}" if re.match(r"\w", template[match.end() :]) else f"${name}"
        if name in field_names or (_PROBLEM_NAME.fullmatch(name) and not has_placeholders):
            raise MmgrError(
                f"{match[0]} would be sent as it is. Write ${name if name in field_names else 'prompt'} "
                "for a placeholder, or reword it."
            )
        literals.append(match[0])
        return match[0]

    converted = _PLACEHOLDER.sub(convert_match, template)
    if not Template(template).is_valid():
        raise MmgrError("a $ must start a placeholder, such as $prompt. Write $$ for a dollar sign.")
    if converted != template and (doubled := [text for text in literals if "{{" in text]):
        raise MmgrError(
            f"{doubled[0]} may mean single or double braces. Write the placeholders with $, as in $prompt, "
            "and all braces as they should be sent."
        )
    return converted
