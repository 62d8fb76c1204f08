"""Packs a layer's weights into the 32-bit words that a kernel reads in order.

Kernels take two rows at a time, so that each input is loaded once for both. The words for two rows are their two
biases, and then one word for each input. All sums are modulo 2 ** 32, so each packing gives exactly the same sums.

The Cortex-M0 takes `crossed` rows one at a time instead, as it has too few registers for two.

- `signed`: an input's word holds both rows' weights. For a dual multiply-accumulate, two inputs have a word a row.
- `summed`: the same with weights lifted to be unsigned. Multiplying by the whole word then saves unpacking its low
  half; the kernel takes 65536 times the second sum out of the first at the end.
- `crossed`: Winograd's inner product, for a core without a dual multiply-accumulate. Since
  (x1 + w0) * (x0 + w1) = w0 * x0 + w1 * x1 + w0 * w1 + x0 * x1, two inputs need one product: w0 * w1 goes into the
  bias, and x0 * x1 is the same for every row. Inputs and weights are lifted so that each factor is unsigned, and a
  word has w1 in its low half, so that one addition to a pair of inputs gives both factors.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from dgaforge.codegen.cores import PackingKind
from dgaforge.codegen.integer import program as ir


@dataclass(frozen=True)
class Packing:
    kind: PackingKind
    pairs: bool = False  # whether inputs are taken two at a time
    input_lift: int = 0
    weight_lift: int = 0

    def words(self, op: ir.Dense) -> Iterator[list[int]]:
        """Yield the words for each two rows. An odd last row gets a partner that is all zero."""
        rows = [*zip(op.weights, op.bias, strict=True), ((0,) * len(op.weights[0]), 0)]
        for (first, first_bias), (second, second_bias) in zip(rows[::2], rows[1::2], strict=False):
            words = [first_bias + self._correction(first), second_bias + self._correction(second)]
            if self.kind == "summed":
                words[0] += second_bias << 16
            paired, order = self._paired(first), -1 if self.kind == "crossed" else 1
            for j in range(0, paired, 2):
                words += [self._word(row[j : j + 2][::order], self.input_lift) for row in (first, second)]
            words += [self._word(column) for column in zip(first[paired:], second[paired:], strict=True)]
            yield [word % (1 << 32) for word in words]

    def single_rows(self, op: ir.Dense) -> Iterator[list[int]]:
        """Yield each row's `crossed` words by themselves: its bias, its pairs, and a lone weight as a whole word."""
        for row, bias in zip(op.weights, op.bias, strict=True):
            paired = self._paired(row)
            pairs = [self._word(row[j : j + 2][::-1]) for j in range(0, paired, 2)]
            yield [word % (1 << 32) for word in (bias + self._correction(row), *pairs, *row[paired:])]

    def _paired(self, row: ir.Vector) -> int:
        return len(row) // 2 * 2 * self.pairs

    def _word(self, halves: Sequence[int], input_lift: int = 0) -> int:
        low, high = ((half + self.weight_lift + input_lift) % (1 << 16) for half in halves)
        return low | high << 16

    def _correction(self, row: ir.Vector) -> int:
        """What the `crossed` sum lacks once the kernel has subtracted that of a row of zeros."""
        if self.kind != "crossed":
            return 0
        lift = self.weight_lift
        crossed = sum((row[j] + lift) * (row[j + 1] + lift) - lift**2 for j in range(0, self._paired(row), 2))
        return -self.input_lift * sum(row) - crossed
