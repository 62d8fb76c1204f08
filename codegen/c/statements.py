"""Writes the C statements that differ between models: each layer's function, the logarithms, and the route."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from dgaforge.codegen.c.plan import Block, Field, Layout, Number
from dgaforge.codegen.integer import program as ir

Lines = list[str]

_EXPANSION = "/* |x - c|^2 is |x|^2 - 2 c.x + |c|^2: the weights are -2 c, and the bias is |c|^2. */"
_CALLS = {  # what the templates' own functions call in turn
    "add_four": ("add_pair", "pair"),
    "add_signed": ("signed_product",),
    "wide_dot": ("signed_product",),
    "add_squares": ("square",),
    "zero_row": ("crossed", "pair"),
}
_ENDINGS = {
    "narrow": ("", "(value_t)shift_down({sum}, {bits})"),
    "relu": (", through ReLU", f"(value_t)relu(shift_down({{sum}}, {{bits}}), {ir.VALUE_MAX})"),
    "wide_relu": (", through ReLU", f"relu(shift_down({{sum}}, {{bits}}), {ir.WIDE_VALUE_MAX})"),
    "exp2": (", through 2^-x", "(value_t)lookup_exp2({sum}, {bits})"),
    "decay": (", through 2^-x", "(value_t)decay({sum}, {bits})"),
    "tanh": (", through tanh", "(value_t)lookup_tanh({sum}, {bits})"),
    "elliott": (", through x / (1 + |x|)", "(value_t)elliott(shift_down({sum}, {bits}))"),
    "softmax": (", as scores", "shift_down({sum}, {bits})"),
    "route": (", as scores", "shift_down({sum}, {bits})"),
}


@dataclass(frozen=True)
class Function:
    """A layer. `start` declares what it needs, and `loop` computes its rows; a core may have its own `loop`."""

    block: Block
    comment: str
    signature: str
    start: Lines
    loop: Lines


def number(value: Number) -> str:
    return f"LOAD(stage[{value.name}])" if isinstance(value, Field) else f"{value}u"


def _ending(block: Block) -> str:
    """A squared distance is never negative, which makes its 2^-x cheaper."""
    return "decay" if block.finish == "exp2" and (block.distance or block.form == "wide_distance") else block.finish


class Statements:
    def __init__(self, layout: Layout) -> None:
        self.layout, self.program, self.names = layout, layout.program, layout.names
        fixed = [block for block in layout.blocks if isinstance(block.target, int) and block.finish != "route"]
        self.places = {
            "value": self.names.values | _first_places(block for block in fixed if block.finish != "wide_relu"),
            "wide": _first_places(block for block in fixed if block.finish == "wide_relu"),
        }
        self.functions = [self._function(block) for block in layout.blocks]

    @property
    def uses(self) -> set[str]:
        """The functions that these statements call, so that the source holds no other."""
        lines = [line for function in self.functions for line in function.start + function.loop]
        lines += self.route(self.program.layers, "") if self.layout.routed else []
        called = set(re.findall(r"(\w+)\(", " ".join(lines)))
        for caller, callees in _CALLS.items():
            called |= set(callees) if caller in called else set()
        if "add_pair" in called:
            called.add("crossed" if self.layout.target.packing == "crossed" else "signed_product")
        return called

    @property
    def stage_parameters(self) -> Lines:
        stage = [f"const {self.layout.stage_type}_t *stage"] if self.layout.fields else []
        return [*self._arrays.values(), *stage, "unsigned share", "uint16_t *part"]

    @property
    def _arrays(self) -> dict[str, str]:
        """The arrays that a stage needs, each with its parameter."""
        blocks, arrays = self.layout.staged, {}
        if any(block.wide for block in blocks):
            arrays["wide"] = "const " * all(block.finish != "wide_relu" for block in blocks) + "uint32_t *wide"
        if not all(block.wide for block in blocks):
            arrays["value"] = "const " * (len(blocks) == 1) + "value_t *value"
        return arrays

    def _function(self, block: Block) -> Function:
        forms = {
            "dense": ("Squared distances" if block.distance else "Weighted sums", self._dense),
            "row": ("Squared distances" if block.distance else "Weighted sums", self._single_rows),
            "sparse": ("Scaled differences" if block.difference else "Scaled values", self._sparse),
            "wide_dense": ("Weighted sums of wide values", self._wide_dense),
            "wide_distance": ("Squared distances of the gases", self._wide_distance),
        }
        title, write = forms[block.form]
        start, loop = write(block)
        if block.shift is None:
            start += [f"const uint8_t *shifts = {_array(block, '_shifts', block.first_row)};", "OPAQUE(shifts);"]
        elif isinstance(block.shift, Field):
            start += [f"const unsigned shift = {number(block.shift)}{' - 8u' * self._in_two_shifts(block)};"]
        parameters = ["const uint32_t *wide" if block.wide else "const value_t *value", f"{_output(block)} *first"]
        parameters += [f"const {self.layout.stage_type}_t *stage"] if block.staged else []
        comment = title + _ENDINGS[_ending(block)][0]
        return Function(block, comment, f"void {block.name}({', '.join(parameters)})", start, loop)

    def calls(self, blocks: list[Block]) -> Iterator[str]:
        for block in blocks:
            target = self._at("wide" if block.finish == "wide_relu" else "value", block.target)
            arguments = ["wide" if block.wide else "value", "score" if block.scores else target]
            yield f"{block.name}({', '.join(arguments + ['stage'] * block.staged)});"
            if block.finish == "softmax":
                yield f"(void)softmax(score, {number(block.rows)}, {ir.ONE}u, (uint16_t *){target});"

    def logarithms(self) -> Iterator[str]:
        """Store the logarithm of each total of `amount`, which holds the gases with their offset."""
        for place, gases in enumerate(self.names.totals):
            total = " + ".join(f"amount[DGA_GAS_{gas}]" for gas in gases)
            yield f"value[{self.names.values[place]}] = (value_t)log2_of_gases({total});"

    def route(self, stage: tuple[ir.Layer, ...], share: str) -> Lines:
        """Run a stage, give out its probabilities, and follow its winner to a class or a further stage."""
        layout, branches = self.layout, ir.branches(stage)
        index = next(index for index, known in enumerate(layout.stages) if known is stage)
        arguments = list(self._arrays)
        arguments += [f"&dga_constants.stage[{index * len(layout.fields)}]"] if layout.fields else []
        lines = [f"winner = run_stage({', '.join([*arguments, share, 'part'])}); /* stage {index + 1} */"]
        for k, branch in enumerate(branches):
            below = [self.names.classes[leaf] for leaf in ir.classes_below(branch)]
            each = f"part[{k}]" if len(below) == 1 else f"portion(part[{k}], {ir.CERTAIN // len(below)}u)"
            lines += [f"probability[{below[0]}] = {each};"]
            lines += [f"probability[{other}] = probability[{below[0]}];" for other in below[1:]]
        answer = f"result->class_index = LOAD(dga_constants.leaf[{layout.first_leaf[index]}u + winner]);"
        onward = [
            (f"if (winner == {k}u)", self.route(branch, f"part[{k}]"))
            for k, branch in enumerate(branches)
            if isinstance(branch, tuple)
        ]
        if not onward:
            return [*lines, answer]
        if len(onward) == len(branches):
            onward[-1] = ("", onward[-1][1])
        else:
            onward.append(("", [answer]))
        for position, (test, body) in enumerate(onward):
            lines += [" ".join(filter(None, ["} else" * (position > 0), test, "{"])), *_indented(body)]
        return [*lines, "}"]

    def _at(self, array: str, place: Number) -> str:
        return f"&{array}[{self.places[array].get(place, place) if isinstance(place, int) else number(place)}]"

    def _wide_dense(self, block: Block) -> tuple[Lines, Lines]:
        start = [
            f"const int32_t *bias = {_array(block, '_biases', block.first_row)};",
            "OPAQUE(bias);",
            f"const int32_t *weight = {_array(block, '', block.first_word)};",
        ]
        dot = f"wide_dot(weight, {self._at('wide', block.source)}, {number(block.width)}, {_shift(block)})"
        row = [f"const uint32_t sum = (uint32_t)LOAD(*bias) + (uint32_t){dot};", *self._store(block, 0, "sum", "0u")]
        return start, _each_row(block, [*row, f"weight += {number(block.width)};", "bias++;"])

    def _wide_distance(self, block: Block) -> tuple[Lines, Lines]:
        count = len(self.program.gases)
        start = [
            f"const int32_t *centre = &dga_constants.{block.name}[{count}u * {number(block.first_row)}];",
            f"const uint32_t *scale = {_array(block, '_scales', block.first_word)};",
            "OPAQUE(scale);",
        ]
        row = [*self._store(block, 0, "wide_distance(centre, scale, wide)"), "centre += DGA_GAS_COUNT;"]
        return start, _each_row(block, row)

    def _sparse(self, block: Block) -> tuple[Lines, Lines]:
        layout = "a bias; then a gain, and the places of the right and left values"
        start = [f"const uint32_t *word = {_array(block, '', block.first_word)}; /* {layout} */"]
        x = "(int32_t)value[pick & 255u]" + " - (int32_t)value[(pick >> 8) & 255u]" * block.difference
        row = [
            "const uint32_t pick = LOAD(word[1]);",
            f"const int32_t x = {x};",
            "const uint32_t sum = LOAD(word[0]) + signed_product(shift_down(pick, 16u), x);",
            "word += 2;",
        ]
        return start, _each_row(block, row + self._store(block, 0, "sum"))

    def _single_rows(self, block: Block) -> tuple[Lines, Lines]:
        assert block.packing and isinstance(block.width, int)
        start = [
            f"const uint32_t *word = {_array(block, '', block.first_word)};",
            f"const value_t *in = {self._at('value', block.source)};",
        ]
        common = [f"uint32_t common = 0u - zero_row(in, {block.width & ~1}u, 0u, {block.packing.weight_lift}u, true);"]
        if block.distance:
            common += [_EXPANSION, *_each_input(block, "common += square(in[j]);", unrolled=False)]
        row = self._store(block, 0, f"crossed_row(word, in, {block.width}u) + common")
        return start, common + _each_row(block, [*row, f"word += {1 + (block.width + 1) // 2};"])

    def _in_two_shifts(self, block: Block) -> bool:
        """A DSP core looks up a table fastest if the last eight bits of a stage's shift are known when it compiles."""
        lookup = block.finish in ("tanh", "exp2") and block.form != "wide_dense"
        return self.layout.target.dsp and lookup and isinstance(block.shift, Field) and block.least_shift >= 8

    def _store(self, block: Block, index: int, total: str, bits: str | None = None) -> Lines:
        if self._in_two_shifts(block):
            total, bits = f"(uint32_t)shift_down({total}, shift)", "8u"
        value = _ENDINGS[_ending(block)][1].format(sum=total, bits=bits or _shift(block))
        return [f"out[{index}] = {value};", *(["shifts++;"] if block.shift is None else [])]

    def _dense(self, block: Block) -> tuple[Lines, Lines]:
        assert block.packing
        kind, summed = block.packing.kind, block.packing.kind == "summed"
        start = [
            "rows_t rows;",
            f"rows.word = {_array(block, '', block.first_word)};",
            f"const value_t *in = {self._at('value', block.source)};",
        ]
        if block.held:
            assert isinstance(block.width, int)
            for j, paired in _inputs(block, block.width):
                start += [f"const uint32_t x{j} = pair(&in[{j}]);" if paired else f"const value_t x{j} = in[{j}];"]
        shared = block.distance or kind != "signed"
        if shared:
            start += ["uint32_t common = 0u; /* the part of a sum that is the same for every row */"]
        if block.distance:
            term = "(uint32_t)in[j] * ((uint32_t)in[j] - 32768u)" if summed else "square(in[j])"
            start += [_EXPANSION]
            if block.held and self.layout.target.dsp:
                assert isinstance(block.width, int)
                start += [
                    f"common = add_squares(common, x{j});" if paired else f"common += square(x{j});"
                    for j, paired in _inputs(block, block.width)
                ]
            else:
                start += _each_input(block, f"common += {term};", unrolled=block.held)
        elif summed:
            start += _each_input(block, "common -= (uint32_t)in[j] << 15;", unrolled=not block.unroll)
        common = " + common" * shared
        first = self._store(block, 0, ("(rows.first - (rows.second << 16))" if summed else "rows.first") + common)
        second, sums = self._store(block, 1, "rows.second" + common), ["start_rows(&rows);", *_add_row(block)]
        before = _zero_row(block)
        if block.unroll:
            before += [f"const value_t *const grouped = &in[{number(block.grouped)}];"]
        if not block.odd:
            return start, before + _each_row(block, sums + first + second, 2)
        leave = ["if (out == last) {", "    break;", "}"]
        if isinstance(block.rows, Field):  # another stage may have an even number
            second += ["if (&out[1] == last) {", "    break;", "}"]
        last = "first" if number(block.rows) == "1u" else f"&first[{number(block.rows)} - 1u]"
        return start, [
            *before,
            f"{_output(block)} *out = first;",
            f"const {_output(block)} *const last = {last};",
            "for (;;) {",
            *_indented([*sums, *first, *leave, *second, "out += 2;"]),
            "}",
        ]


def _first_places(blocks: Iterable[Block]) -> dict[int, str]:
    return {block.target: block.name.upper() for block in blocks if isinstance(block.target, int)}


def _indented(lines: Lines) -> Lines:
    return [f"    {line}" for line in lines]


def _array(block: Block, suffix: str, start: Number) -> str:
    array = f"dga_constants.{block.name}{suffix}"
    return f"&{array}[{number(start)}]" if start else array


def _output(block: Block) -> str:
    return "int32_t" if block.scores else "uint32_t" if block.finish == "wide_relu" else "value_t"


def _shift(block: Block) -> str:
    return "LOAD(*shifts)" if block.shift is None else "shift" if isinstance(block.shift, Field) else f"{block.shift}u"


def _each_row(block: Block, body: Lines, step: int = 1) -> Lines:
    # Where a loop needs every register, GCC must be kept from giving `out` two.
    crowded = block.held and (block.distance or not block.inline)
    return [
        f"{_output(block)} *out = first;",
        f"const {_output(block)} *const end = &first[{number(block.rows)}];",
        "do {",
        *_indented([*body, f"out += {step};", *["OPAQUE(out);"] * crowded]),
        "} while (out != end);",
    ]


def _each_input(block: Block, statement: str, *, unrolled: bool) -> Lines:
    loop = [f"for (unsigned j = 0u; j < {number(block.width)}; j++) {{", f"    {statement}", "}"]
    return ["UNROLL", *loop] if unrolled else loop


def _inputs(block: Block, count: int) -> list[tuple[int, bool]]:
    """Return the place of each pair of inputs and then of each lone input, and whether it is a pair."""
    paired = count // 2 * 2 * block.pairs
    return [(j, True) for j in range(0, paired, 2)] + [(j, False) for j in range(paired, count)]


def _add_lone(block: Block, x: str) -> str:
    assert block.packing
    lift = block.packing.input_lift
    return f"add_{block.packing.kind}(&rows, {f'lifted({x}, {lift % 65536}u)' if lift else x});"


def _add_inputs(block: Block, count: int, array: str) -> Lines:
    """Add inputs to both rows, from an array or from the registers that hold them."""
    assert block.packing
    fours = 0 if block.held or not block.pairs or block.packing.kind != "signed" else count // 4 * 4
    lines = [f"add_four(&rows, {array}, {j}u);" for j in range(0, fours, 4)]
    for j, paired in _inputs(block, count)[fours // 2 :]:
        if paired:
            lines += [f"add_pair(&rows, {f'x{j}' if block.held else f'pair(&{array}[{j}])'});"]
        else:
            lines += [_add_lone(block, f"x{j}" if block.held else f"{array}[{j}]")]
    return lines


def _add_row(block: Block) -> Lines:
    if not block.unroll:
        assert isinstance(block.tail, int)
        return ["OPAQUE(in);"] * (not block.held) + _add_inputs(block, block.tail, "in")
    group = ["OPAQUE(x);", *_add_inputs(block, block.unroll, "x"), f"x += {block.unroll};"]
    lines = ["const value_t *x = in;", "while (x != grouped) {", *_indented(group), "}"]
    if isinstance(block.tail, int):
        return lines + _add_inputs(block, block.tail, "x")
    if block.pairs:
        lines += [f"if (({number(block.tail)} & 2u) != 0u) {{", "    add_pair(&rows, pair(x));", "    x += 2;", "}"]
    return [*lines, f"while (x != &in[{number(block.width)}]) {{", f"    {_add_lone(block, '*x')}", "    x++;", "}"]


def _zero_row(block: Block) -> Lines:
    """Take out of `common` what the `crossed` packing gives for a row of zero weights."""
    if not block.packing or block.packing.kind != "crossed":
        return []
    lift, zero = block.packing.input_lift % 65536, block.packing.weight_lift
    return [f"common -= zero_row(in, {number(block.width)}, {lift}u, {zero}u, {str(block.pairs).lower()});"]
