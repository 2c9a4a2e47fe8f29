"""Formulas: Python's grammar for expressions, parsed into a tree and run on Arrow columns."""

import ast
import re
from collections.abc import Callable
from itertools import pairwise
from typing import Annotated

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import AfterValidator, Field

from nnflow.contract import Kind, Schema, SpecError, Table, counted, suggest
from nnflow.contract.values import label_of
from nnflow.stages.derive.operations import (
    FUNCTIONS,
    NUMBER,
    OPERATORS,
    TEXT,
    TIME,
    TRUTH,
    Value,
    finite,
)

LONGEST, DEEPEST = 10_000, 200
KINDS: dict[pa.DataType, Kind] = {NUMBER: "number", TEXT: "category", TIME: "time"}

Apply = Callable[[str, list[Value]], Value]

_OPERATIONS = OPERATORS | FUNCTIONS
_NOUNS = {NUMBER: "a number", TEXT: "text", TIME: "a time", TRUTH: "true or false"}
_TYPES = {kind: type_ for type_, kind in KINDS.items()}
_SYMBOLS = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%",
    ast.Pow: "**", ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">",
    ast.GtE: ">=", ast.And: "and", ast.Or: "or",
}  # fmt: skip
# What people bring from spreadsheets, R and SQL.
_SPELLINGS = {"^": "**", "=": "==", "<>": "!=", "&": "and", "|": "or", "!": "not"}
_WORDS = {word: word for word in ("and", "or", "not", "in", "if", "else")}
_WORDS |= {"true": "True", "false": "False"}
_TOKEN = re.compile(
    r"""\s*(?:(?P<text>"[^"]*"|'[^']*')|`(?P<quoted>(?:[^`]|``)+)`"""
    r"|(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)|(?P<word>\w[\w.]*)"
    r"|(?P<symbol>\*\*|//|<>|[<>=!]=|[-+*/%^<>=&|!(),\[\]])|(?P<other>\S))"
)
_QUOTING = "Write a column name that has spaces or signs in backticks: `Body Mass (g)`."


class Expression:
    def __init__(self, text: str) -> None:
        """Raises ValueError for what is no formula."""
        self._names: dict[str, str] = {}
        python = " ".join(map(self._translated, _TOKEN.finditer(text.strip())))
        try:
            self._tree = ast.parse(python, mode="eval").body
        except (SyntaxError, RecursionError, MemoryError):
            raise ValueError(f"this is not a formula that can be read. {_QUOTING}") from None
        level: list[ast.AST] = [self._tree]
        for _ in range(DEEPEST):
            level = [child for node in level for child in ast.iter_child_nodes(node)]
        if level:
            raise ValueError(f"a formula can be {DEEPEST} operations deep at most")

    def plan(self, schema: Schema) -> tuple[pa.DataType, list[str]]:
        """The type of the result, and the columns it needs; found by running it on no rows."""
        used: dict[str, None] = {}

        def empty(name: str) -> Value:
            column = schema[_found(schema, name)]
            if column.kind not in _TYPES:
                raise SpecError(
                    f'Column "{column.name}" is of kind {column.kind}, and a formula takes numbers,'
                    " categories and times.\nPut this stage before the one that encodes it."
                )
            used[column.name] = None
            return pa.nulls(0, _TYPES[column.kind])

        return self._value(self._tree, empty, applied_to).type, list(used)

    def run(self, table: Table) -> pa.Array:
        def column(name: str) -> Value:
            name = _found(table.schema, name)
            values = table.array(name).cast(_TYPES[table.schema[name].kind], safe=False)
            return pc.if_else(pc.is_nan(values), None, values) if values.type == NUMBER else values

        result = self._value(self._tree, column, applied_to)
        result = finite(result) if result.type == NUMBER else result
        return pa.repeat(result, len(table)) if isinstance(result, pa.Scalar) else result

    def trace(self, schema: Schema, column: Callable[[str], Value], apply: Apply) -> Value:
        """Work it out on values of another sort, with an `apply` for those."""
        return self._value(self._tree, lambda name: column(_found(schema, name)), apply)

    def _translated(self, token: re.Match[str]) -> str:
        """One token as Python would write it. Names are swapped out, so that any name will do."""
        text = token[str(token.lastgroup)]
        match token.lastgroup:
            case "text":
                return repr(text[1:-1])
            case "number":
                return repr(min(float(text), 1e308))
            case "symbol":
                return _SPELLINGS.get(text, text)
            case "word" if text.lower() in _WORDS:
                return _WORDS[text.lower()]
            case "other":
                raise ValueError(f"a formula cannot have {text} here. {_QUOTING}")
        stand_in = f"_{len(self._names)}"
        self._names[stand_in] = text.replace("``", "`")
        return stand_in

    def _value(self, node: ast.expr, column: Callable[[str], Value], apply: Apply) -> Value:
        def applied(symbol: str, *nodes: ast.expr) -> Value:
            values = []
            for child in nodes:  # a comprehension would cost one more frame for each level
                values.append(self._value(child, column, apply))
            return apply(symbol, values)

        def compared(left: ast.expr, op: ast.cmpop, right: ast.expr) -> Value:
            if not isinstance(op, ast.In | ast.NotIn):
                return applied(_SYMBOLS[type(op)], left, right)
            if not isinstance(right, ast.List | ast.Tuple) or not right.elts:
                raise SpecError('`in` needs a list of values, as in: origin in ["JFK", "LGA"]')
            among = applied("in", left, *right.elts)
            return among if isinstance(op, ast.In) else apply("not", [among])

        match node:
            case ast.Constant(value=bool() | float() | str() as constant):
                return pa.scalar(constant)
            case ast.Name(id=stand_in):
                return column(self._names[stand_in])
            case ast.BinOp(left, op, right):
                return applied(_SYMBOLS[type(op)], left, right)
            case ast.UnaryOp(ast.Not(), operand):
                return applied("not", operand)
            case ast.UnaryOp(op, operand):
                return applied("-" if isinstance(op, ast.USub) else "+", ast.Constant(0.0), operand)
            case ast.BoolOp(op, values):
                return applied(_SYMBOLS[type(op)], *values)
            case ast.IfExp(test, body, orelse):
                return applied("if", test, body, orelse)
            case ast.Compare(left, ops, rights):
                if any(isinstance(n, ast.Compare) for m in rights[:-1] for n in ast.walk(m)):
                    # The middle of a chain is worked out twice, so nesting would double the work.
                    raise SpecError("A chain such as a < b < c cannot have a comparison inside.")
                pairs = zip(pairwise([left, *rights]), ops, strict=True)
                return apply("and", [compared(a, op, b) for (a, b), op in pairs])
            case ast.Call(ast.Name(id=stand_in), arguments, []):
                if (name := self._names[stand_in].lower()) not in FUNCTIONS:
                    raise SpecError(f'There is no function "{name}". {suggest(name, FUNCTIONS)}')
                return applied(name, *arguments)
        raise SpecError(
            f"A formula has only columns, values, operators and function calls.\n{_QUOTING}"
        )


def _found(schema: Schema, name: str) -> str:
    found = schema.find(name)
    if found is None or schema[found].role == "engine":
        raise SpecError(
            f'There is no column "{name}". {suggest(name, schema.names())}\n'
            f'Text needs quotes: "{name}". {_QUOTING}'
        )
    return found


def applied_to(name: str, values: list[Value]) -> Value:
    pairs = zip(values, wanted_types(name, values), strict=True)
    return _OPERATIONS[name].work(*(converted(value, type_, name) for value, type_ in pairs))


def wanted_types(name: str, values: list[Value]) -> list[pa.DataType]:
    operation = _OPERATIONS[name]
    takes, extra = operation.takes, len(values) - len(operation.takes)
    if extra < 0 or (extra and not operation.more):
        wanted = counted(len(takes), "value") + (" or more" if operation.more else "")
        raise SpecError(f"`{name}` takes {wanted}, and is given {len(values)}.")
    pairs = list(zip(values, takes + takes[-1:] * extra, strict=True))
    # A column decides the common type, so that a written value can stand for a label or a date.
    free = [value for value, type_ in pairs if type_ is None]
    free.sort(key=lambda value: (isinstance(value, pa.Scalar), value.type == TRUTH))
    return [type_ or free[0].type for _, type_ in pairs]


def converted(value: Value, type_: pa.DataType, user: str) -> Value:
    """`value` as the type that `user` needs, where there is one plain way to read it so."""
    if value.type == type_:
        return value
    if {value.type, type_} == {NUMBER, TRUTH}:
        return value.cast(type_)
    if type_ == TEXT and value.type == TRUTH:
        return value.cast(type_)
    if isinstance(value, pa.Scalar) and value.is_valid:
        if (value.type, type_) == (NUMBER, TEXT):
            return pa.scalar(label_of(value.as_py()))
        if (value.type, type_) == (TEXT, TIME):
            try:
                return value.cast(type_)
            except pa.ArrowInvalid:
                raise SpecError(f'"{value}" is not a time such as "2024-03-31 18:00".') from None
    raise SpecError(
        f"`{user}` needs {_NOUNS[type_]} here, and is given {_NOUNS[value.type]}.\n"
        "If a column was read as the wrong kind, set the reader's `types`."
    )


def _parses(text: str) -> str:
    Expression(text)
    return text


FormulaText = Annotated[str, Field(max_length=LONGEST), AfterValidator(_parses)]
