"""Writes a layer's whole loop for the Cortex-M0, whose compilers cannot keep it in the core's eight cheap registers.

The loop does what the plain C beside it does with `crossed_row`. It starts with r0 at the rows' words, r1 at the
inputs, r2 just past the outputs, r3 at the table, r4 at minus the outputs' size, r5 at a stage's shift, and r6 at the
word of two zero weights. r12 holds what is common to all rows, and lr the table.
"""

from collections.abc import Iterator, Sequence

from dgaforge.codegen.c.plan import Block, Field
from dgaforge.codegen.integer import program as ir

_HELD = ("r8", "r9", "r10", "r11")
_STREAMED = 3  # pairs that one load takes, with their three words of weights in the other low registers
_WRITTEN_OUT = 12  # pairs; a longer row loops
_SHORT_BRANCH = 120  # instructions that a conditional branch reaches across
_IMMEDIATE = 255


class _Assembly:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.count = 0

    def add(self, *instructions: str, note: str = "") -> None:
        """Add one line of source."""
        if instructions:
            self.count += len(instructions)
            self.lines.append(
                '"' + " ".join(rf"{text} \n" for text in instructions) + '"' + f" /* {note} */" * bool(note)
            )

    def move(self, register: str, amount: int, note: str = "") -> None:
        steps = [min(_IMMEDIATE, abs(amount) - done) for done in range(0, abs(amount), _IMMEDIATE)]
        self.add(*(f"{'adds' if amount > 0 else 'subs'} {register}, #{step}" for step in steps), note=note)


def layer_loop(block: Block, tables: ir.Tables) -> list[str]:
    """Return the lines of the assembly's string."""
    assert isinstance(block.width, int)
    code, saved = _Assembly(), "{r5, r7}" if isinstance(block.shift, Field) else "{r7}"
    code.add(".syntax unified", f"push {saved}", note="r7 may be the frame pointer")
    code.add(*["mov lr, r3"] * (block.finish in ("tanh", "exp2")), "movs r7, #0")
    size, store = (4, "str") if block.scores else (2, "strh")
    start = (_held_rows if block.held else _streamed_rows)(code, block, block.width)
    outside = _finish(code, block, tables)
    if block.held:
        code.add(f"5: {store} r4, [r2, r1]", f"adds r1, #{size}")
    else:
        put = ["stm r2!, {r4}"] if block.scores else ["strh r4, [r2]", "adds r2, #2"]
        code.add("5: mov r2, r9", *put, "mov r9, r2", "cmp r2, r10")
    if code.count - start < _SHORT_BRANCH:
        code.add("bne 1b", *["b 9f"] * bool(outside), note="the next row")
    else:
        code.add("beq 9f", "b 1b", note="the next row")
    code.add(*outside, note="out of range")
    code.add(f"9: pop {saved}")
    return code.lines


def clobbers(block: Block) -> list[str]:
    assert isinstance(block.width, int)
    return [*(_HELD[: block.width // 2] if block.held else _HELD), "r12", "lr", "cc", "memory"]


def _held_rows(code: _Assembly, block: Block, width: int) -> int:
    """Sum a row into r4, with pairs of inputs in high registers and a lone one in r3. Return where the loop starts."""
    held, lone = _HELD[: width // 2], width % 2
    for index, register in enumerate(held):
        code.add(f"ldr r3, [r1, #{4 * index}]", f"mov {register}, r3", note=f"hold pair {index + 1}")
        _common(code, block, "r3")
    if lone:
        code.add(f"ldrh r3, [r1, #{2 * width - 2}]", *_square("movs r5, r3") * block.distance)
    code.add("mov r12, r7", "movs r1, r4")
    start, pairs, label, bias = code.count, list(held), "1: ", ["r4"]
    while pairs or lone:
        # Two pairs leave r7 free to work in. So does the lone input's weight, which is used first.
        group, pairs = pairs[:2], pairs[2:]
        words, last = ["r5", "r6"][: len(group)], lone and not pairs
        code.add(f"{label}ldm r0!, {_list([*bias, *words, *['r7'] * last])}", *["muls r7, r3", "adds r4, r7"] * last)
        for word, x in zip(words, group, strict=True):
            code.add(*_product(word, x, "r7"), f"adds r4, {word}")
        label, bias, lone = "", [], lone and not last
    code.add("add r4, r12")
    return start


def _streamed_rows(code: _Assembly, block: Block, width: int) -> int:
    """Sum a row in r8, and leave it in r4. r9 and r10 are the outputs and their end, and r11 ends an inner loop."""
    pairs, lone = divmod(width, 2)
    turn = 2 * _STREAMED if pairs > _WRITTEN_OUT else _STREAMED
    looped = pairs - pairs % turn
    code.add("mov r10, r2", "adds r2, r4", "mov r9, r2", "movs r2, r1")
    code.move("r2", 4 * looped)
    code.add("mov r11, r2")
    for index, count in enumerate([_STREAMED, *_groups(pairs - looped)]):
        inputs = ["r2", "r3", "r4"][:count]
        code.add(f"{'2: ' * (not index)}ldm r1!, {_list(inputs)}", note="what is common to all rows" * (not index))
        for x in inputs:
            _common(code, block, x)
        if not index:
            code.add("cmp r1, r11", "bne 2b")
    code.add(*_square("ldrh r5, [r1]") * (lone and block.distance), "mov r12, r7")
    start = code.count
    code.add("1: ldm r0!, {r2}", "add r2, r12", "mov r8, r2", note="a row starts with its bias")
    code.move("r1", -4 * pairs)
    if pairs > _WRITTEN_OUT:
        code.add("2:")
        _stream(code, turn, final=False)
        code.add("cmp r1, r11", "bne 2b")
        pairs -= looped
    _stream(code, pairs, final=not lone)
    if lone:
        code.add("ldm r0!, {r4}", "ldrh r5, [r1]", "muls r4, r5", "add r4, r8")
    elif not pairs:
        code.add("mov r4, r8")
    return start


def _stream(code: _Assembly, pairs: int, *, final: bool) -> None:
    """Add pairs to r8. If they are the last, the total goes to r4."""
    for count in _groups(pairs):
        words, inputs = ["r2", "r3", "r4"][-count:], ["r5", "r6", "r7"][:count]
        code.add(f"ldm r0!, {_list(words)}", f"ldm r1!, {_list(inputs)}")
        for word, x in zip(words, inputs, strict=True):
            pairs -= 1
            code.add(*_product(word, x, x), "add r4, r8" if final and not pairs else f"add r8, {word}")


def _common(code: _Assembly, block: Block, x: str) -> None:
    """Take from r7 what a row of zeros gives for a pair. A distance adds the pair's squares."""
    if block.distance:
        code.add(*_square(f"uxth r5, {x}"), *_square(f"lsrs r5, {x}, #16"))
    code.add(*_product(x, "r6", "r5"), f"subs r7, {x}")


def _finish(code: _Assembly, block: Block, tables: ir.Tables) -> list[str]:
    """Turn the sum in r4 into the output. Return the code for a sum that is out of range."""
    code.add(
        *(
            ["ldr r5, [sp]", "asrs r4, r5"]
            if isinstance(block.shift, Field)
            else [f"asrs r4, #{block.shift}"] * bool(block.shift)
        )
    )
    if block.finish == "relu":
        code.add("lsrs r5, r4, #15", "bne 3f")
        return [*_saturate(15), "b 5b"]
    if block.finish not in ("tanh", "exp2"):
        return []
    steps = len(getattr(tables, block.finish)) - 1
    bits, index = steps.bit_length() - 1 + ir.FRACTION_BITS, "lsrs r5, r4, #8"
    code.add(
        *([index, f"cmp r5, #{steps}", "bhs 3f"] if steps <= _IMMEDIATE else [f"lsrs r5, r4, #{bits}", "bne 3f", index])
    )
    code.add("4: lsls r5, #1", "add r5, lr", "ldrh r6, [r5]", "ldrh r5, [r5, #2]", "subs r5, r6", note="interpolate")
    code.add("uxtb r4, r4", "muls r4, r5", "asrs r4, #8", "adds r4, r6")
    return ["3: movs r4, #0", "b 5b"] if block.distance else [*_saturate(bits), index, "b 4b"]


def _saturate(bits: int) -> list[str]:
    return ["3: asrs r4, #31", "mvns r4, r4", f"lsrs r4, #{32 - bits}"]


def _product(word: str, x: str, spare: str) -> list[str]:
    return [f"add {word}, {x}", f"uxth {spare}, {word}", f"lsrs {word}, #16", f"muls {word}, {spare}"]


def _square(load: str) -> list[str]:
    return [load, "muls r5, r5", "adds r7, r5"]


def _groups(pairs: int) -> Iterator[int]:
    return (min(_STREAMED, pairs - done) for done in range(0, pairs, _STREAMED))


def _list(registers: Sequence[str]) -> str:
    return "{" + ", ".join(registers) + "}"
