"""Lowers a float network to the integer program. Every choice that changes a bit of the result is made here.

A float vector is tracked as a linear form of the machine's values. Scaling, log ratios, linear layers and the
logistic function's offset therefore cost nothing: they fold into the weights of the next layer.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from dgaforge.codegen.integer import program as ir
from dgaforge.codegen.integer.proof import ProofError, Range, leaves_headroom, log_ranges, sum_ranges, value_ranges
from dgaforge.codegen.integer.tables import Precision
from dgaforge.trainer.gases import MAX_UNITS, UNITS_PER_PPM, Floats, Ints, to_units
from dgaforge.trainer.network import TRANSFERS, DenseLayer, Network, RadialLayer, Stage

_LOG2_E = float(np.log2(np.e))
_MAX_SHIFT = 16  # more would only add weight bits far below a sum's last bit
_WIDE_REACH = 12288  # a scaled difference whose square, 2 ** 27 or more, is past the end of the exp2 table
_RELU_MARGIN = 1.5  # over the largest output on any probe, before a ReLU saturates
_PROBES = 2000

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class _Form:
    """matrix @ value + constant; or, with `raw`, matrix @ wide + constant."""

    matrix: Floats
    constant: Floats
    raw: bool = False

    def mapped(self, weights: Floats, bias: ArrayLike = 0.0) -> "_Form":
        return _Form(weights @ self.matrix, weights @ self.constant + np.asarray(bias), self.raw)

    def scaled(self, factor: ArrayLike, bias: ArrayLike = 0.0) -> "_Form":
        return self.mapped(np.eye(len(self.constant)) * np.asarray(factor), bias)

    def rows(self, indices: ArrayLike) -> "_Form":
        return self.mapped(np.eye(len(self.constant))[np.asarray(indices, dtype=int)])

    def against_last(self) -> "_Form":
        """A softmax ignores a common offset, so the last score can be zero and need no weights."""
        return _Form(self.matrix[:-1] - self.matrix[-1], self.constant[:-1] - self.constant[-1], self.raw)


@dataclass(frozen=True, eq=False)
class _Point:
    """Stored values that hold (inputs * unit - origin)[order], where unit² is 2 ** bits * log2(e) / 2."""

    source: int
    order: Ints
    unit: float
    origin: Floats
    bits: int

    def distance(self, centres: Floats, shift: int) -> ir.Distance:
        return ir.Distance(self.source, _matrix((centres * self.unit - self.origin)[:, self.order]), shift)


def lower(network: Network, ppm: Floats, precision: Precision) -> ir.Program:
    """Quantise `network`. `ppm` holds typical readings, on which the rounding errors of weights average zero."""
    builder = _Builder(network, ppm, precision)
    inputs = builder.features().scaled(1 / network.spread, -network.centre / network.spread)
    radial = [layer for stage in network.root.walk() for layer in stage.layers if isinstance(layer, RadialLayer)]
    if radial and not inputs.raw:
        builder.place(inputs, np.vstack([layer.centres for layer in radial]), min(layer.width for layer in radial))
    layers = builder.stage(network.root, inputs, list(builder.layers))
    tanh = any(isinstance(layer.finish, ir.Lookup) and layer.finish.table == "tanh" for layer in ir.walk(layers))
    low, high = (tuple(to_units(limit).tolist()) for limit in (network.low, network.high))
    tables = builder.tables if tanh else replace(builder.tables, tanh=())
    return ir.Program(network.gases, network.classes, low, high, tables, builder.logs, layers)


class _Builder:
    """Appends layers, and knows the proved range and the typical contents of each value stored so far."""

    def __init__(self, network: Network, ppm: Floats, precision: Precision) -> None:
        self.network, self.precision, self.tables = network, precision, precision.tables()
        self.exp2_unit, self.tanh_unit = 2.0**self.tables.exp2_bits, precision.tanh_steps << ir.FRACTION_BITS
        self.layers: list[ir.Layer] = []
        self.point: _Point | None = None
        self.typical = slice(len(ppm))  # the rows that follow these are probes, which only set the scale of a ReLU
        layers = [layer for stage in network.root.walk() for layer in stage.layers]
        unbounded = any(isinstance(layer, DenseLayer) and layer.transfer == "relu" for layer in layers)
        self.wide: Floats = np.vstack([to_units(ppm), *([_probes(ppm.shape[1])] if unbounded else [])]).astype(float)
        items = () if network.features.raw else network.features.items
        direct = {self._total(gases) for item in items if item.kind == "log" for gases in (item.gases, item.over)}
        totals = {self._total(gases) for item in items for gases in (item.gases, item.over) if gases}
        # Totals that only feed shares and steps come first, so that the network's own inputs are adjacent.
        order = tuple(sorted(totals, key=lambda total: (total in direct, len(total), total)))
        self.logs = ir.Log2(order, round(network.features.offset * UNITS_PER_PPM))
        self.ranges: list[Range] = log_ranges(self.logs)
        members = np.array([np.isin(range(len(network.gases)), total) for total in order]).reshape(-1, ppm.shape[1])
        self.samples: Floats = np.log2((self.wide + self.logs.offset) @ members.T) * 2**ir.LOG_BITS - ir.LOG_ZERO

    def features(self) -> _Form:
        """Lower the features, and return them as a form."""
        items = self.network.features.items
        if self.network.features.raw:
            return _Form(np.eye(len(items)) / UNITS_PER_PPM, np.zeros(len(items)), raw=True)
        signs = np.array(
            [[(t == self._total(i.gases)) - (t == self._total(i.over)) for t in self.logs.totals] for i in items]
        )
        logs = _Form(
            signs / 2**ir.LOG_BITS, signs.sum(axis=1) * (ir.LOG_ZERO / 2**ir.LOG_BITS - np.log2(UNITS_PER_PPM))
        )
        gains, limits = np.array([item.gain for item in items]), np.log2([item.limit for item in items])
        groups: dict[tuple[str, bool], list[int]] = {}
        for index, item in enumerate(items):
            groups.setdefault((item.kind, bool(item.over)), []).append(index)
        parts = []
        for (kind, _), rows in groups.items():
            if kind == "share":
                op = self._dense(logs.rows(rows).scaled(-self.exp2_unit))
                shares = np.exp2(self._evaluate(logs.rows(rows)))
                parts.append(self._store(op, ir.Lookup(len(self.ranges), "exp2"), shares, 1 / ir.ONE))
            elif kind == "step":
                parts.append(self._tanh(logs.scaled(gains, -gains * limits).rows(rows), len(self.ranges)))
            else:
                parts.append(logs.rows(rows))
        matrix = np.vstack([self._padded(part) for part in parts])
        stacked = _Form(matrix, np.concatenate([part.constant for part in parts]))
        return stacked.rows(np.argsort(np.concatenate(list(groups.values()))))

    def stage(self, stage: Stage, inputs: _Form, layers: list[ir.Layer]) -> tuple[ir.Layer, ...]:
        """Lower one stage after `layers`. Its values are free again for the stages below it."""
        self.layers, stored = layers, len(self.ranges)
        form = inputs
        for layer in stage.layers:
            form = self._radial(layer, form) if isinstance(layer, RadialLayer) else self._neurons(layer, form)
        scores = self._dense(form.against_last().scaled(_LOG2_E * self.exp2_unit))
        self.ranges, self.samples = self.ranges[:stored], self.samples[:, :stored]
        self.wide = self.wide[:, : len(self.network.gases)]
        branches = tuple(self.stage(b, inputs, []) if isinstance(b, Stage) else int(b) for b in stage.branches)
        return (*layers, ir.Layer(scores, ir.Route(branches)))

    def _neurons(self, layer: DenseLayer, inputs: _Form) -> _Form:
        form = inputs.mapped(layer.weights, layer.bias)
        if layer.transfer == "linear":
            return form
        if layer.transfer == "tanh":
            return self._tanh(form, self._aligned())
        if layer.transfer == "relu":
            return self._relu(form)
        if layer.transfer == "logistic":
            return self._tanh(form.scaled(0.5), self._aligned()).scaled(0.5, 0.5)
        outputs = TRANSFERS[layer.transfer](self._evaluate(form))
        if layer.transfer == "elliott":
            op = self._dense(form.scaled(2**ir.ELLIOTT_BITS))
            return self._store(op, ir.Elliott(self._aligned()), outputs, 2 / ir.VALUE_MAX, -1)
        if len(layer.bias) == 1:  # the softmax of one neuron is always 1
            return form.scaled(0, 1)
        op = self._dense(form.against_last().scaled(_LOG2_E * self.exp2_unit))
        return self._store(op, ir.Softmax(self._aligned()), outputs, 1 / ir.ONE)

    def _tanh(self, form: _Form, target: int) -> _Form:
        op = self._dense(form.scaled(self.tanh_unit, self.precision.tanh_reach * self.tanh_unit))
        return self._store(op, ir.Lookup(target, "tanh"), np.tanh(self._evaluate(form)), 2 / ir.VALUE_MAX, -1)

    def _relu(self, form: _Form) -> _Form:
        """A ReLU has no bound, so each neuron gets the unit in which its output fits for any reading at all."""
        sums = self._evaluate(form)
        alive = sums.max(axis=0) + (_RELU_MARGIN - 1) * np.ptp(sums, axis=0) > 0
        form, sums = form.scaled(alive), sums * alive
        # A neuron that is seldom active keeps a unit at which its weights still fit.
        peak = np.maximum(_RELU_MARGIN * sums.max(axis=0), np.abs(sums).max(axis=0) / 2).clip(1e-12)
        if not form.raw:
            unit = peak / ir.VALUE_MAX
            return self._store(self._dense(form.scaled(1 / unit)), ir.Relu(self._aligned()), sums.clip(0), unit)
        unit, target = np.maximum(peak, np.abs(form.constant)) / ir.WIDE_VALUE_MAX, self.wide.shape[1]
        self.layers.append(ir.Layer(self._dense(form.scaled(1 / unit)), ir.WideRelu(target)))
        self.wide = np.hstack([self.wide, sums.clip(0) / unit])
        return _Form(np.hstack([np.zeros((len(unit), target)), np.diag(unit)]), np.zeros(len(unit)), raw=True)

    def place(self, inputs: _Form, centres: Floats, width: int) -> None:
        """Store the point that every radial layer measures from, as large as the distances to `centres` allow."""
        most = _MAX_SHIFT + self.tables.exp2_bits - width
        self.point = _first(lambda bits: self._point(inputs, centres, bits), range(most, 0, -1))

    def _point(self, inputs: _Form, centres: Floats, bits: int) -> _Point:
        """Store the inputs, enlarged and moved clear of zero. Store nothing if they do not fit."""
        unit = np.sqrt(_LOG2_E / 2 * 2**bits)
        form = inputs.scaled(unit)
        ends = self._padded(form)[:, :, None] * np.array(self.ranges)
        least, most = ends.min(axis=2).sum(axis=1) + form.constant, ends.max(axis=2).sum(axis=1) + form.constant
        slack = 2 + (most - least) / 256  # room for the rounding of the gains
        origin = np.minimum(least - slack, unit * centres.min(axis=0))
        form, terms = form.scaled(1, -origin), np.count_nonzero(form.matrix, axis=1)
        # Single values and differences are stored by separate layers, so that each has one kind of row.
        groups = [np.flatnonzero(terms == count) for count in np.unique(terms)]
        ops = [self._dense(form.rows(rows)) for rows in groups]
        point = _Point(self._aligned(), np.concatenate(groups), unit, origin, bits)
        sum_ranges(point.distance(centres, 0), [span for op in ops for span in self._sum_ranges(op)])
        target = point.source
        for op, rows in zip(ops, groups, strict=True):
            self._store(op, ir.Narrow(target), self._evaluate(form.rows(rows)), 1)
            target += len(rows)
        return point

    def _radial(self, layer: RadialLayer, inputs: _Form) -> _Form:
        op: ir.Sums
        if self.point:
            op = self.point.distance(layer.centres, self.point.bits + layer.width - self.tables.exp2_bits)
        else:
            unit = np.sqrt(_LOG2_E / 2 * self.exp2_unit) / layer.sigma  # makes a squared distance the table's input
            op = self._wide_distance(inputs.scaled(unit), layer.centres * unit)
        return self._store(op, ir.Lookup(self._aligned(), "exp2"), layer(self._evaluate(inputs)), 1 / ir.ONE)

    def _wide_distance(self, point: _Form, centres: Floats) -> ir.WideDistance:
        shift = 23 - self.tables.exp2_bits
        slopes = np.diag(point.matrix) / 2**ir.WIDE_CENTRE_BITS
        gains = slopes * 2 ** (shift / 2 + ir.WIDE_GAIN_BITS)
        drops = np.clip(np.ceil(np.log2(2**14 / gains)), 0, 30)
        gains = np.maximum(np.rint(gains * 2**drops), 1)
        limits = np.ceil(_WIDE_REACH * 2**ir.WIDE_GAIN_BITS / gains)
        scales = _matrix([drops, limits, gains])
        return ir.WideDistance(_matrix((centres - point.constant) / slopes), scales[0], scales[1], scales[2], shift)

    def _dense(self, form: _Form) -> ir.Dense | ir.WideDense:
        """Quantise a form, with the largest shifts at which its ranges can be proved."""
        used = np.flatnonzero(form.matrix.any(axis=0))
        if form.raw:
            last = next((layer.wide_outputs for layer in self.layers[::-1] if layer.wide_outputs), None)
            start, stop = last.start if last else 0, self.wide.shape[1]
        else:  # start on an even value, for cores that load two at once
            start, stop = (int(used[0]) // 2 * 2, int(used[-1]) + 1) if len(used) else (0, 1)
        matrix = form.matrix[:, start:stop]
        mean = (self.wide if form.raw else self.samples)[self.typical, start:stop].mean(axis=0)

        headroom = self.precision.headroom and np.count_nonzero(matrix, axis=1).max() > 2

        def build(rows: slice, shifts: ArrayLike) -> ir.Dense | ir.WideDense:
            scale = np.exp2(np.broadcast_to(shifts, len(matrix[rows])))
            exact = matrix[rows] * scale[:, None]
            bias = form.constant[rows] + ((exact - np.rint(exact)) @ mean + (scale - 1) / 2) / scale
            weights, (whole, scaled, bits) = _matrix(exact), _matrix([bias, bias * scale, np.log2(scale)])
            op: ir.Dense | ir.WideDense = ir.Dense(start, weights, scaled, bits)
            if form.raw:
                op = ir.WideHidden(weights, whole, bits, start) if start else ir.WideDense(weights, whole, bits)
            self._sum_ranges(op)
            if headroom and isinstance(op, ir.Dense) and min(bits) > 0 and not leaves_headroom(self.logs, [op]):
                raise ProofError("a weight leaves no headroom")
            return op

        candidates = ir.WIDE_SHIFTS[::-1] if form.raw else range(_MAX_SHIFT, -1, -1)
        if not (self.precision.row_shifts or form.raw):
            return _first(lambda shift: build(slice(None), shift), candidates)
        rows = [slice(row, row + 1) for row in range(len(matrix))]
        return build(slice(None), [_first(lambda shift: build(row, shift), candidates).shifts[0] for row in rows])  # noqa: B023

    def _store(self, op: ir.Sums, finish: ir.Finish, outputs: Floats, unit: float | Floats, zero: float = 0.0) -> _Form:
        """Append a layer whose values mean `value * unit + zero`, and are typically `outputs`."""
        layer = ir.Layer(op, finish)
        self.layers.append(layer)
        gap = layer.outputs.start - len(self.ranges)
        self.ranges = self.ranges + [(0, 0)] * gap + value_ranges(layer, self._sum_ranges(op), self.tables)
        self.samples = np.hstack([self.samples, np.zeros((len(outputs), gap)), (outputs - zero) / unit])
        return _Form(
            np.eye(len(self.ranges))[layer.outputs.start :] * np.reshape(unit, (-1, 1)),
            np.full(len(layer.outputs), zero),
        )

    def _sum_ranges(self, op: ir.Sums) -> list[Range]:
        inputs = ir.inputs(op)
        if isinstance(op, ir.Dense | ir.Distance):
            return sum_ranges(op, self.ranges[inputs.start : inputs.stop])
        return sum_ranges(op, [(0, ir.WIDE_VALUE_MAX if inputs.start else MAX_UNITS)] * len(inputs))

    def _evaluate(self, form: _Form) -> Floats:
        return (self.wide @ form.matrix.T if form.raw else self.samples @ self._padded(form).T) + form.constant

    def _padded(self, form: _Form) -> Floats:
        return np.pad(form.matrix, ((0, 0), (0, len(self.ranges) - form.matrix.shape[1])))

    def _aligned(self) -> int:
        return len(self.ranges) + len(self.ranges) % 2

    def _total(self, gases: tuple[str, ...]) -> ir.Vector:
        return tuple(index for index, gas in enumerate(self.network.gases) if gas in gases)


def _probes(gases: int) -> Floats:
    """Readings from the whole range of the input: every corner, and each gas at an end or anywhere between."""
    random = np.random.default_rng(0)
    corners = np.arange(1 << gases)[:, None] >> np.arange(gases) & 1
    spread = np.rint(MAX_UNITS ** random.uniform(-0.3, 1.3, (_PROBES, gases)).clip(max=1))
    return np.vstack([corners * MAX_UNITS, spread])


def _first(attempt: Callable[[int], T], shifts: Iterable[int]) -> T:
    """Return the first attempt whose ranges can be proved, or raise the last one's error."""
    *others, last = shifts
    for shift in others:
        try:
            return attempt(shift)
        except ProofError:
            continue
    return attempt(last)


def _matrix(numbers: ArrayLike) -> ir.Matrix:
    return tuple(tuple(map(int, row)) for row in np.rint(numbers).tolist())
