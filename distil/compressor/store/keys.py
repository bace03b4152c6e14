"""Every key in the store. Users' stores hold them, so a change here strands live conversations.

A key is a letter for its kind, a hash of content, and its owner. The owner is a *scope* (a tenant and the
credential that the conversation began under), or the tenant alone for what must be found without it.
Originals and spellings are owned by the request's own credential. The first release also wrote keys
of the kind `t`, which nothing reads.
"""

from distil.compressor.exact import encode, fingerprint

HIDDEN_ROUNDS = b"h"
READ_BY_THE_NEXT_REQUEST = (b"b", b"c", b"u", b"s", b"k")
"""A branch's state, its warmth, the strings that became blocks, and a new signature's origin and receipt."""
MEMO_COPY, MEMO_FIELD, MEMO_NODE, MEMO_TURN = b"m", b"l", b"n", b"r"
"""Letters for what is kept in a process's memory alone, beside what it remembers under the keys below."""


def result(chain: bytes, number: int, scope: bytes) -> bytes:
    """Names one text of a tool's result. It is no key itself, but part of the next three."""
    return b"%b%d%b" % (chain, number, scope)


def form(result: bytes) -> bytes:
    return b"f" + result


def aged_rewrite(result: bytes) -> bytes:
    return b"a" + result


def warmth(first_result: bytes) -> bytes:
    return b"c" + first_result


def original(handle: str, scope: bytes) -> bytes:
    return b"o%b:%b" % (encode(handle), scope)


def sent_bytes(item: bytes, credential: bytes) -> bytes:
    return b"w" + item + credential


def strings_made_blocks(group: bytes, credential: bytes) -> bytes:
    return b"u" + group + credential


def branch(node: bytes, scope: bytes) -> bytes:
    return b"b" + node + scope


def hidden_rounds(turn: bytes, owner: bytes) -> bytes:
    """`turn` is anything by which the client's copy of the model's turn will be known."""
    return HIDDEN_ROUNDS + fingerprint(turn) + owner


def signature_origin(signature: str, mode: bytes, tenant: bytes) -> bytes:
    return b"s" + fingerprint(mode + encode(signature)) + tenant


def receipt(seal: bytes, tenant: bytes) -> bytes:
    return b"k" + seal + tenant


def voided(name: bytes, tenant: bytes) -> bytes:
    return b"v" + name + tenant


def last_round(first_id: str, tenant: bytes) -> bytes:
    return b"i" + fingerprint(encode(first_id)) + tenant


def referring(form: str, scope: bytes) -> bytes:
    """The original of a form that refers to other results."""
    return b"z" + fingerprint(encode(form)) + scope


def first_mode(opening: bytes, tenant: bytes) -> bytes:
    return b"y" + fingerprint(opening) + tenant


def tripwire(conversation: str) -> bytes:
    return b"p" + conversation.encode()
