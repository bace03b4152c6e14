"""Makes every mutation of a module available at once, behind a switch.

A mutation is a fault of one line. It does one of these:

- forces an operand of `and` or `or` to the value that leaves it out, or a lone test either way;
- lets everything through a comprehension's filter;
- makes `max` or `min` ignore its first argument;
- skips a statement that writes a record;
- leaves one part out of a key of the store.

Its name is its module, its function and its source text, so an edit elsewhere does not rename it.
"""

import ast
import gc
from collections.abc import Callable, Iterable, Iterator
from importlib import import_module
from pathlib import Path
from types import CodeType, FunctionType

_WRITES = ("put", "first")
_KEYS = "store.keys"
_BLANKS: dict[str, str | bytes | int] = {"str": "", "bytes": b"", "int": 0}


class Switch:
    """Every instrumented expression passes through it."""

    def __init__(self) -> None:
        self.modules: dict[str, str] = {}
        """By the name of each mutation."""
        self.active = ""
        self.would_matter: set[str] = set()
        """The mutations that would have changed a value."""

    def condition(self, name: str, forced: bool, value: object) -> object:
        return value if bool(value) is forced else self.replacement(name, forced, value)

    def extreme(self, name: str, choose: Callable[..., object], *values: object) -> object:
        value, without_first = choose(values), choose(values[1:] or values)
        return value if value == without_first else self.replacement(name, without_first, value)

    def replacement(self, name: str, other: object, value: object) -> object:
        self.would_matter.add(name)
        return other if name == self.active else value


SWITCH = Switch()


def instrument(names: Iterable[str]) -> None:
    """Swaps the code of the functions in these modules of the compressor, so that importers get it too."""
    codes: dict[tuple[str, str], CodeType] = {}
    for name in names:
        module = import_module(f"distil.compressor.{name}")
        path = str(module.__file__)
        tree = _Instrumenter(name).visit(ast.parse(Path(path).read_text(encoding="utf-8")))
        compiled = compile(ast.fix_missing_locations(tree), path, "exec")
        codes |= {(path, each.co_qualname): each for each in _inside(compiled) if "<" not in each.co_qualname}
        vars(module)["_SWITCH"] = SWITCH
    for each in gc.get_objects():
        if type(each) is FunctionType:
            each.__code__ = codes.get((each.__code__.co_filename, each.__code__.co_qualname), each.__code__)


def _inside(code: CodeType) -> Iterator[CodeType]:
    for each in code.co_consts:
        if isinstance(each, CodeType):
            yield from (each, *_inside(each))


class _Instrumenter(ast.NodeTransformer):
    def __init__(self, module: str) -> None:
        self._module, self._functions = module, list[str]()

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        self._functions.append(node.name)
        self.generic_visit(node)
        for part in node.args.args if self._module == _KEYS else ():
            blank = _BLANKS[ast.unparse(part.annotation or part)]
            value = self._through(
                "replacement", f"{part.arg} -> left out", ast.Constant(blank), _name(part.arg)
            )
            node.body.insert(0, ast.Assign([ast.Name(part.arg, ast.Store())], value))
        self._functions.pop()
        return node

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        node.values = [self._forced(each, isinstance(node.op, ast.And)) for each in node.values]
        return node

    def visit_If(self, node: ast.If | ast.IfExp) -> ast.AST:
        test, node.test = self._forced(node.test, True, False), ast.Constant(None)
        self.generic_visit(node)
        node.test = test
        return node

    visit_IfExp = visit_If

    def visit_comprehension(self, node: ast.comprehension) -> ast.AST:
        node.iter, node.ifs = self.visit(node.iter), [self._forced(each, True) for each in node.ifs]
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if ast.unparse(node.func) not in ("max", "min") or len(node.args) < 2 or node.keywords:
            return self.generic_visit(node)
        return self._through("extreme", f"{ast.unparse(node)} -> the rest", node.func, *node.args)

    def visit_Expr(self, node: ast.Expr) -> ast.AST:
        function = ast.unparse(node.value.func) if isinstance(node.value, ast.Call) else ""
        if not function.endswith(tuple(f"records.{each}" for each in _WRITES)):
            return self.generic_visit(node)
        runs = self._through(
            "replacement", f"{ast.unparse(node)} -> skipped", *map(ast.Constant, (False, True))
        )
        self.generic_visit(node)
        return ast.If(runs, [node], [])

    def _forced(self, node: ast.expr, *values: bool) -> ast.expr:
        source = ast.unparse(node)
        changed: ast.expr = self.visit(node)
        # An operation's operands are forced one by one, and a literal is a default and no condition.
        for value in () if isinstance(node, ast.BoolOp | ast.Constant | ast.Dict | ast.Tuple) else values:
            changed = self._through("condition", f"{source} -> {value}", ast.Constant(value), changed)
        return changed

    def _through(self, method: str, what: str, *arguments: ast.expr) -> ast.expr:
        name = f"{'.'.join([self._module.rpartition('.')[2], *self._functions])}: {what}"
        if self._functions:  # The rest of a module has run already.
            SWITCH.modules[name] = self._module
        return ast.Call(
            ast.Attribute(_name("_SWITCH"), method, ast.Load()), [ast.Constant(name), *arguments], []
        )


def _name(name: str) -> ast.Name:
    return ast.Name(name, ast.Load())
