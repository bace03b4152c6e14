"""A script is a short description of a session: which client talks to which model, and what happens.

A session opens with a question, and each step then adds to it. Every field defaults to the simplest case,
and the first member of each enum is its simplest. Bulk text is not stored, but rendered from a `Payload`.

Saved failures are scripts, so a value's meaning must never change within a format version.
"""

from enum import StrEnum
from typing import Annotated

from msgspec import Meta, Struct

from distil.shapes.agent_script import AgentSteps
from distil.shapes.payload import Payload
from distil.wire.api import Api


class Profile(StrEnum):
    """The client whose tools, headers and habits the session imitates."""

    SDK = "sdk"
    CLAUDE_CODE = "claude-code"
    CODEX = "codex"
    GEMINI_CLI = "gemini-cli"
    OPENCODE = "opencode"


class ThinkingMode(StrEnum):
    OFF = "off"
    BUDGETED = "budgeted"
    ADAPTIVE = "adaptive"
    """The model decides how much to think. Some models then sign the thinking against all before it."""


class Placement(StrEnum):
    """Where the client puts its cache markers, on a model that takes any. See `client/profiles.py`."""

    MOVING = "moving"
    NONE = "none"
    HEAD = "head"
    TWO_MOVING = "two-moving"
    LAGGING = "lagging"
    RETREATING = "retreating"
    LEFT_OUT_ONCE = "left-out-once"
    TOOLS_ONLY = "tools-only"
    SYSTEM_ONLY = "system-only"
    ASSISTANT = "assistant"
    NESTED = "nested"
    TOP_LEVEL = "top-level"
    ALL_FOUR = "all-four"


class Lifetime(StrEnum):
    """How long the client asks the provider to keep what it caches."""

    SHORT = "short"
    LONG = "long"
    MIXED = "mixed"
    """Long on the tools and system text, short on the messages."""


class Rewrite(StrEnum):
    """Another spelling of the same history. The client switches it on and off every two turns."""

    INDEX = "index"
    """Items and blocks get an `index` field."""
    STRING_BLOCK = "string-block"
    """A string becomes one text block, and one text block a string."""
    KEY_ORDER = "key-order"
    NULLS = "nulls"
    ESCAPING = "escaping"
    NONCE = "nonce"
    """Claude Code's billing header changes on every request."""


class Act(StrEnum):
    """What a step does. In the descriptions, n is `Step.n`, and a round is tool calls with their results."""

    TOOL = "tool"
    """A round of n + 1 parallel calls, which print the payload."""
    QUESTION = "question"
    """The user asks a question. n picks its topic."""
    FAILING_TOOL = "failing-tool"
    SERVER_TOOL = "server-tool"
    """The provider runs n + 1 searches itself. Each adds two blocks to the reply."""
    READ = "read"
    """The model reads a new source file: with the read tool, or for odd n through the shell."""
    PARALLEL_READ = "parallel-read"
    """A round in which the model runs a command and then, or for odd n before, reads a new file."""
    REREAD = "reread"
    """The model reads the last file again. For odd n, the file has changed."""
    EDIT = "edit"
    """The model edits the last file. n picks the `Quote` that it replaces."""
    WRITE = "write"
    IMAGE = "image"
    """For even n, a question with an image, large unless n is 0. For odd n, n // 2 + 1 calls return one."""
    DOCUMENT = "document"
    """A question with a PDF."""
    PASTE = "paste"
    """A question that holds the payload."""
    INTERRUPT = "interrupt"
    """A tool round, then at once a question: two user messages in a row."""
    ESSAY = "essay"
    """The model thinks and answers at the payload's length. For odd n, Claude stops after thinking."""
    TOOL_SEARCH = "tool-search"
    """Claude Code loads a deferred tool. For other clients it is a question."""
    SYSTEM = "system"
    """A tool round, then a system message or a reminder."""
    COMPACTION = "compaction"
    """The history is summarised: by the client (n = 0), in a reply (1), or at the compact endpoint (2)."""
    SEALED = "sealed"
    """The reply holds signed content of a kind that no client knows yet."""
    EXPAND = "expand"
    """The model asks for the whole of the nth newest shortened result, if the target has a tool for it."""
    QUICK_EXPAND = "quick-expand"
    """As `EXPAND`, but a model that decides how much to think does not think, so nothing is signed."""
    SPOKEN_EXPAND = "spoken-expand"
    """As `EXPAND`, but the model says why and asks twice, and a client knows a stream by its first id."""
    PARALLEL_EXPAND = "parallel-expand"
    """A tool round in which the model also expands: after its other call, or for odd n before it."""
    PARAMETERS = "parameters"
    """A change of output limit (n = 0), tool choice (1), effort (2), model (3) or streaming (4)."""
    REVISE = "revise"
    """The client changes what its history says. n picks the `Revision`."""

    RETRY = "retry"
    """The last request is sent again."""
    REWIND = "rewind"
    """The client goes back n + 1 requests and carries on from there."""
    FORK = "fork"
    """A side question that the conversation does not keep. Odd n also gives the last calls other results."""
    SIBLING = "sibling"
    """A round of a second conversation that has the same opening message."""
    SIDE = "side"
    """Under the same session id: a title request (n = 0), a token count (1) or a subagent's round (2)."""
    CROWD = "crowd"
    """n + 1 unrelated conversations send a request each."""
    OVERLAP = "overlap"
    """A reply is still streaming when, n seconds later, the next request is sent."""
    IDLE = "idle"
    """Nothing happens for n seconds."""
    RESTART = "restart"
    """The target is restarted."""
    CREDENTIAL = "credential"
    """Another key sends the last request, or for odd n tries to expand a result of this conversation."""
    UPSTREAM_ERROR = "upstream-error"
    """The provider fails the next request once. n picks the status from `UPSTREAM_STATUSES`."""
    OUTAGE = "outage"
    """The deployment that the next request goes to fails every attempt at it. n picks the status."""
    MISHAP = "mishap"
    """Something else goes wrong with the next reply, once. n picks the `Mishap`."""
    NEW_TOKEN = "new-token"
    """The client's key is refreshed, and the conversation goes on under the new one."""
    LOST_STORE = "lost-store"
    """The target is replaced by one with an empty store."""
    EMPTIED_STORE = "emptied-store"
    """The target's store is emptied while the target goes on running."""
    FULL_STORE = "full-store"
    """The target's store has no room during the next n + 1 requests."""
    LOCKED_STORE = "locked-store"
    """Another process holds the store's write lock during the next n + 1 requests."""
    UNREACHABLE_STORE = "unreachable-store"
    """The store can be neither read nor written during the next n + 1 requests."""
    UPGRADE = "upgrade"
    """The target is replaced by one that has the same store, and would choose other forms."""
    SLOW_CLOCK = "slow-clock"
    """The target's clock is n seconds behind during the next request, as another machine's may be."""
    LEAVE = "leave"
    """From here on the client goes straight to the provider."""
    JOIN = "join"
    """From here on it goes through the target. With no `LEAVE` before this, it began without the target."""
    THREAD = "thread"
    """The client starts, or stops, asking Anthropic to begin a thread from each request's history."""


EVENTS = frozenset(list(Act)[list(Act).index(Act.RETRY) :])
"""The acts that add nothing to the main conversation."""
STARTS = frozenset({Act.RESTART, Act.LOST_STORE, Act.FULL_STORE, Act.LOCKED_STORE})
"""The acts for which the target may have to be started."""
UPSETS = frozenset(list(Act)[list(Act).index(Act.LOST_STORE) :])
"""The events after which a target may have to treat the same conversation otherwise."""
NEVER_DRAWN = frozenset(
    {Act.SEALED, Act.PARALLEL_READ, Act.SPOKEN_EXPAND, Act.PARALLEL_EXPAND, *UPSETS - {Act.LOST_STORE}}
)
"""No provider is known to accept the first. The others matter to few targets, or end most checks."""
UPSTREAM_STATUSES = (500, 429, 503, 529)


class Mishap(StrEnum):
    """How a reply goes wrong. One that is not streamed can only be cut or refused."""

    CUT = "cut"
    """The connection breaks halfway."""
    ERROR = "error"
    """Halfway, the stream carries an error and ends."""
    FAILED = "failed"
    """The same, in the dialect's other form of error if it has two."""
    EARLY_END = "early-end"
    """The stream ends halfway, as if it were whole."""
    REFUSED = "refused"
    """The provider answers 400."""
    SLOW = "slow"
    """The stream's end waits until the client has seen its start."""
    MISSPELLED = "misspelled"
    """The provider answers 400 to a stray field in the newest item, and the client takes the field out."""
    REFUSED_EXPAND = "refused-expand"
    """The provider answers 400 to the request in which the target answers the model's expand call."""
    ENDLESS_EXPAND = "endless-expand"
    """The model makes its expand call again and again, a dozen times, before it answers."""


EXPAND_MISHAPS = (Mishap.REFUSED_EXPAND, Mishap.ENDLESS_EXPAND)
"""These happen only to a reply in which the model expands."""


class Quote(StrEnum):
    """The text that an edit replaces: from the last file, from a tool's output, or from nowhere."""

    LINE = "line"
    LINES = "lines"
    TOOL_OUTPUT = "tool-output"
    UNSEEN = "unseen"
    MISQUOTED = "misquoted"
    """A line of a tool's output, with a character that the output does not have."""


class Revision(StrEnum):
    """What the client changes in its history. The provider's cache must miss after each."""

    RESULT = "result"
    QUESTION = "question"
    ARGUMENT_ORDER = "argument-order"
    INDEX_ARGUMENT = "index-argument"
    INDEX_IN_RESULT = "index-in-result"
    WHITESPACE = "whitespace"
    CLEARED = "cleared"
    SYSTEM = "system"
    TOOLS = "tools"
    OLD_THINKING = "old-thinking"
    """Where thinking is bound, the oldest is left out. The rest stays valid."""
    BOOKKEEPING = "bookkeeping"
    """What no model reads, such as an item's status, is left out, as when a saved session is resumed."""


class Step(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    act: Act
    n: Annotated[int, Meta(ge=0, le=1_000_000)] = 0
    payload: Payload = Payload()
    repeat: Annotated[int, Meta(ge=0, le=10_000)] = 0
    """How many more times the step happens, each time with the payload's next seed."""


class Script(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A session: an opening question, then `steps`."""

    api: Api
    model: str
    """A name in `distil.shapes.models.MODELS`."""
    steps: tuple[Step, ...] = ()
    profile: Profile = Profile.SDK
    thinking: ThinkingMode = ThinkingMode.OFF
    markers: Placement = Placement.MOVING
    lifetime: Lifetime = Lifetime.SHORT
    rewrites: tuple[Rewrite, ...] = ()
    streamed: bool = False
    chunk: Annotated[int, Meta(ge=0)] = 0
    """Replies arrive in chunks of this many bytes, also cut inside characters. Zero is one event a chunk."""
    short_head: bool = False
    """The tools and system text are below the provider's minimum for caching."""
    many_tools: bool = False
    """Dozens of MCP tools, with long names and schemas as generators write them."""
    most_tools: bool = False
    """As many tools as Chat Completions takes, which leaves no room for one of the target's."""
    server_history: bool = False
    """Where the API can hold the history, the client sends only new items and names the last response."""
    agent: AgentSteps | None = None
    """Set for a session with a real agent, which takes the place of our client and of all its settings."""
    extras: tuple[str, ...] = ()
    """Names in `distil.shapes.apis.extras`: rarer tools, settings and content, ahead of the steps."""
