"""Signs of source code and of a client's own words. Both go out verbatim."""

import re
from collections.abc import Iterator

from distil.compressor.digests.options import Edit, Options, Span

_NUMBER = r"(?:[ \t]*+(?:L|Line )?\d++(?:[\t→|]|: ))?"
_KEYWORDS = (
    "def|class|import|from|return|if|elif|else|for|while|case|when|end|fi|done|then|do|let|var|val|const|fn|"
    "fun|func|function|pub|use|using|package|module|namespace|public|private|static|struct|enum|type|include|"
    "require|export|local|echo|printf?|puts|set|alias|source|assert|raise|throw|yield|await|mov|push|call|"
    "SELECT|INSERT|UPDATE|CREATE|ALTER|FROM|RUN|COPY|ENV|ADD|ARG|MOVE|PERFORM|CALL"
)
_CODE_START = re.compile(
    rf"""{_NUMBER}[+>-]?[ \t]*+(?:
        (?:{_KEYWORDS})\b | //|/\*|\*[ /]|\#[!\ a-z\#]|--\ |;|@\w|</?[a-zA-Z!?]|[(){{}}"'`$]|\]|-\ \S|\.\w++[\ (]
        | [\w.$:>\[\]-]++(?:\(|\ (?:[-+*/|:?]?=|<-|::)\ |=\S*+$|:\ \S++$)
    )""",
    re.VERBOSE,
)
_CODE_END = (";", "{", "}", "(", ",", "\\", "[", "=>", "->", "):")
_CLIENT_TAG = re.compile(r"<((?:[a-z]{1,20}[-_]){0,3}(?:reminder|instructions?|notification|hook|notice)s?)>")

# What opens a multi-line literal, found by a substring first, and what closes it.
_LITERALS = [
    (needle, re.compile(opener), closer)
    for needle, opener, closer in (
        ("/*", r"/\*(?<![^\s]/\*)[*!\s]", "*/"),
        ("`", r"`(?:(?<=[=(:,] `)|(?<=\(`)|(?<=return `))(?=[^`\n]*+\n)", "`"),
        ('r#"', r'r#"', '"#'),
        ('R"(', r'R"\(', ')"'),
        ("<<", r"""<<[-~<]? ?['"]?([A-Z_]{2,30})\b""", None),
    )
]
_YAML_BLOCK = re.compile(r": [|>][-+]?\r?\n(?:(?:[ \t][^\n]*+)?\r?\n)++")
_NEAR = 600


def is_code(line: str) -> bool:
    """Whether a line could be source, in any common language. It errs towards yes."""
    return line.rstrip().endswith(_CODE_END) or _CODE_START.match(line) is not None


def reminders(text: str, options: Options) -> Iterator[Edit]:
    """Protect what a client appended for the model."""
    cursor = 0
    while found := _CLIENT_TAG.search(text, cursor):
        cursor = _past(text, f"</{found[1]}>", found.end())
        yield found.start(), cursor, text[found.start() : cursor]


def literals(text: str, options: Options) -> Iterator[Edit]:
    """Protect strings, comments and fences of several lines: in them, source can look like any output."""
    merged: list[Span] = []
    for start, end in sorted(_literal_spans(text)):
        if merged and start <= merged[-1][1] + _NEAR:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    for start, end in merged:
        yield start, end, text[start:end]


def _literal_spans(text: str) -> Iterator[Span]:
    for fence in ('"""', "'''", "```"):
        if fence[0] not in text:
            continue
        marks = [found.start() for found in re.finditer(fence, text)]
        if len(marks) % 2:  # An excerpt: there is no telling which side is inside.
            yield 0, len(text)
        else:
            yield from ((start, end + 3) for start, end in zip(marks[::2], marks[1::2], strict=True))
    for needle, opener, closer in _LITERALS:
        cursor = 0 if needle[-1] in text else len(text)
        while found := opener.search(text, cursor):
            cursor = _past(text, closer or found[1], found.end())
            yield found.start(), cursor
    if "|" in text or ">" in text:
        yield from (found.span() for found in _YAML_BLOCK.finditer(text))


def _past(text: str, closer: str, start: int) -> int:
    at = text.find(closer, start)
    return len(text) if at < 0 else at + len(closer)
