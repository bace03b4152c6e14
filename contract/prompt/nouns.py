"""What findings and steady changes call each kind of block."""

from distil.contract.prompt.model import Block, Kind
from distil.contract.results.codes import Term, as_code

NOUNS = {
    Kind.TOOL: Term("tool-definition", "a tool definition"),
    Kind.CALL: Term("tool-call", "a tool call"),
    Kind.RESULT: Term("tool-result", "a tool result"),
    Kind.THINKING: Term("thinking", "thinking"),
}


def noun_for(block: Block) -> Term:
    if block.kind is Kind.TEXT:
        return Term(as_code(f"{block.role}-text"), f"{block.role} text")
    by_type = Term(as_code(f"block-of-type-{block.type}"), f"a block of type {block.type}")
    return NOUNS.get(block.kind, by_type)
