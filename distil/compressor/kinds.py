"""What kind of line each is. Kinds of output are letters, so that a regex over them finds their runs."""

import re
import string
from collections.abc import Sequence

LOG, PASS, TAP, STEP, HIT, ENTRY, PATH, OTHER, TAKEN = "LPTSHEF.x"

_LEVEL = r"(?:TRACE|DEBUG|INFO|NOTICE|WARN(?:ING)?|ERROR)"
_TIME = r"\d\d:\d\d:\d\d"
_STAMP = rf"""(?:\d{{4}}[-/]\d\d[-/]\d\d[T\ ]{_TIME} | {_TIME} | \d\d-\d\d\ {_TIME}
    | [A-Z][a-z]{{2}}\ (?:[A-Z][a-z]{{2}}\ )?[\ \d]\d\ {_TIME} | [IWEF]\d{{4}}\ {_TIME})"""
# A stamp before an indented message is a CI runner's, and the message may be source or a stack frame.
_LOG = rf"""
    (?:\ *+\d++[\t→]|\d++[:-]\ ?(?=\d{{4}}-|\[)|[\w.-]++\ ++\|\ )??
    (?: \[?{_STAMP}\S*+(?!\ \ \ |\ \t)
      | 1\d{{9}}[\d.]*+\ \w | \[[^\]]{{1,40}}+\]:?\ \[?{_LEVEL}\b
      | \[{_LEVEL}\ *\] | {_LEVEL}(?::\ *+|\ ++|(?=\[))(?![=(:]|\w++\ =\ )[\w\[]
      | \[\ *\d++\.\d{{6}}\] | (?:time|ts|level)=\S++\ \w++= | [\d.]{{7,15}}\ -\ \S++\ \[\d\d/ )
"""
# Any other layout: a time of day near the start and words after it, a level or a tag first, or a request.
_OTHER_LOG = r"""
    (?:\ *+\d++(?:[\t→]|:\ ))?+
    (?: [\w\[](?:[^"'`(){};:]{0,60}+:){1,4}?(?<=\d\d:)\d\d:\d\d\S*+
        \s(?!\ \ \ \ |\t).*?[A-Za-z]{2}
      | \{"(?=.{0,200}?"(?:level|lvl|severity|levelname|log\.level)":)
        .{0,200}?(?<=["@_])(?:t|ts|time|timestamp|asctime)":
      | (?:trace|debug|info|verbose|warn):?\ ++[\w\[]\S*+\ [^=] | \[[\w.:/-]{2,40}+\]\ ++[A-Za-z]
      | (?:GET|POST|PUT|PATCH|DELETE)\ ++/\S*+\ \d{3}\  )
"""
_PASS = r"""
    [^\s:]++::.*?\ PASSED(?:\ ++\[\ *\d++%\])?\ *$ | (?:\[gw\d++\]\ \[\ *\d++%\]\ )?PASSED\ \S++
    | \S++(?<=\.py)\ \.++\ *+(?:\[\ *\d++%\])?$ | \.++\ ++\[\ *\d++%\]$
    | test.*\ \.\.\.\ ok$ | ===\ (?:RUN|PAUSE|CONT)\ \  | \[\ RUN\ {6}\] | \[\ {7}OK\ \]
    | \ *+(?:---\ PASS:\ | [✓✔√]\ (?:(?<=\ ..)|.*\d\ ?m?s\)?$) | ok\ \d++\ (?!.*\#\ (?i:skip|todo))
        | PASS\ \[ | \(pass\)\  | Passed\ \S++\ \[ | Start\ ++\d++:\  | \d++/\d++\ Test\ ++\#.*\ Passed\ )
    | [A-Z]\w*+\ >\ .*\ PASSED$
"""
_STEP = r"""
    \ *+(?: Compiling|Checking|Download(?:ing|ed)|Fresh|Documenting|Collecting|Using\ cached
      | Installing|Reading|\(Reading|Selecting|Removing
      | Requirement\ already\ satisfied:|Building|Preparing|Unpacking|Setting\ up|Processing
      | Fetching|Resolving|Extracting|Uninstalling|Found\ existing|Attempting\ uninstall:|Created\ wheel
      | Successfully\ uninstalled|Stored\ in|Getting\ requirements|Adding|Get:\d++|Hit:\d++|go:\ downloading
      | copying|creating|adding|byte-compiling|checking|inflating:|extracting:|remote:|Receiving|PASS
      | npm\ (?:http|timing|verbose|info|sill)|\[\ *\d++(?:%|/\d++)\]|[0-9a-f]{12}:(?=\ [A-Z])|[━█]++\S*+
      | CC|CXX|AR|LD|(?:gcc|g\+\+|cc|c\+\+|clang(?:\+\+)?)(?=\ .*-c\ )
      | make\[\d++\]:(?=\ [EL])
    )\ ++(?![=:(]|[-+?]=)\S
"""
# A table's row is of no kind, and would otherwise be tried against them all.
_FIRST_CELL = r""" "?[\w.-]*+"?[,;](?!\ \[) """
_KIND = re.compile(
    rf"""(?P<L>{_LOG}) | {_FIRST_CELL} | (?P<P>{_PASS}) | (?P<S>{_STEP})
    | (?P<T>\ *+(?:\#\ Subtest:\ | duration_ms:\ | (?:---|\.\.\.|type:\ 'test')$))
    | (?P<E>[-dlcbps][-r][-w][-xsS][-rwxsStT]{{6}}[.+@]?\ )
    | (?P<H>(?=[^\s:]*?[./])[^\s:]++:\d++: | \ \ Line\ \d++:\ )
    | (?P<F>[\w.@+~-]*+/[\w./@+~-]*+$)
    | (?P<OtherLog>{_OTHER_LOG})""",
    re.VERBOSE,
)

_NUMBER = r"(?:[ \t]*+(?:L|Line )?\d++(?:[\t→|]|: ))?"
_KEYWORDS = (
    "def|class|import|from|return|if|elif|else|for|while|case|when|end|fi|done|then|do|let|var|val|const|fn|"
    "fun|func|function|pub|use|using|package|module|namespace|public|private|static|struct|enum|type|include|"
    "require|export|local|echo|printf?|puts|set|alias|source|assert|raise|throw|yield|await|mov|push|call|"
    "SELECT|INSERT|UPDATE|CREATE|ALTER|FROM|RUN|COPY|ENV|ADD|ARG|MOVE|PERFORM|CALL"
)
_CODE_START = re.compile(
    rf"""{_NUMBER}[+>-]?[ \t]*+(?:
        (?:{_KEYWORDS})\b | //|/\*|\*[ /]|\#[!\ a-z\#]|--\ |;|@\w|</?[a-zA-Z!?]
        | [(){{}}"'`$\]] | -\ \S | \.\w++[\ (]
        | [\w.$:>\[\]-]++(?:\(|\ (?:[-+*/|:?]?=|<-|::)\ |=\S*+$|:\ \S++$)
    )""",
    re.VERBOSE,
)
_CODE_END = (";", "{", "}", "(", ",", "\\", "[", "=>", "->", "):")
_NOT_PUNCTUATION = (string.ascii_letters + string.digits + " _-.?").encode()


def is_code(line: str) -> bool:
    """Whether a line could be source, in any common language. It errs towards yes."""
    return line.rstrip().endswith(_CODE_END) or _CODE_START.match(line) is not None


def classify(lines: Sequence[str]) -> str:
    letters = "".join([(found and found.lastgroup) or OTHER for found in map(_KIND.match, lines)])
    return letters.replace("OtherLog", LOG)


def punctuation(text: str) -> list[bytes]:
    """Of each line. The lines of one message in a log are punctuated alike."""
    return text.encode("ascii", "replace").translate(None, _NOT_PUNCTUATION).split(b"\n")
