"""Prints the papers' tables."""

from collections.abc import Callable, Iterable, Sequence
from statistics import mean, stdev

import click

from dgaforge.host_tools.cli.common import print_table
from dgaforge.trainer.evaluation.metrics import ClassScore
from dgaforge.trainer.papers.mlp_tables import Case, MlpTables
from dgaforge.trainer.papers.rbf_tables import MEASURES, Measures, RbfTables, Run

_HEADS = ("AUROC", "Sens.", "Spec.", "FP", "FN", "PPV", "NPV")


def print_rbf_tables(tables: RbfTables) -> None:
    models = {"hierarchical": tables.hierarchical, "flat": tables.flat}
    click.echo("\nAll scores are in %, on rows held out in turn; 95 % intervals are in brackets.")
    _table(
        "Normalisation, with the flat RBF (section 2.2)",
        ("Normalisation", "Mean sensitivity", "Accuracy"),
        ((name, *_summary(run)) for name, run in tables.normalisations.items()),
    )
    _table(
        "Centres of the flat RBF (Table 4)",
        ("For each class", "In all", "Mean sensitivity", "Accuracy"),
        ((f"up to {count}", _span(run.centres), *_summary(run)) for count, run in tables.sweep.items()),
    )
    _table(
        "By class (Table 5)",
        ("Class", "Rows", "Model", *_HEADS),
        (
            (score.name, score.rows, name, *_class_cells(score))
            for pair in zip(*(run.measures.by_class for run in models.values()), strict=True)
            for name, score in zip(models, pair, strict=True)
        ),
    )
    _table(
        "Means over the classes (Table 6)",
        ("Model", *_HEADS, "Accuracy"),
        ((name, *_mean_cells(run.measures), run.measures.accuracy) for name, run in models.items()),
    )
    _table(
        "Cost of one fold (Table 6)",
        ("Model", "Normalisation", "Centres", "Training, ms", "Execution, ms"),
        (
            (
                name,
                ", ".join(dict.fromkeys(run.normalisations)),
                _span(run.centres),
                *(
                    f"{1000 * mean(s):.2f} ± {1000 * stdev(s):.2f}"
                    for s in (run.training_seconds, run.execution_seconds)
                ),
            )
            for name, run in models.items()
        ),
    )
    _table(
        "Subnetworks (Tables 3 and 7)",
        ("Decides between", "Rows", "Centres", *_HEADS),
        (
            (", ".join(each.branches), each.rows, _span(each.centres), *_mean_cells(each.measures))
            for each in tables.subnetworks
        ),
    )
    _table(
        "Paired t-tests, hierarchical less flat",
        ("Measure", "Pairs", "Difference", "t", "p"),
        (
            (name, test.pairs, f"{100 * test.difference:+.1f}", _number(test.t, ".2f"), _number(test.p, ".2g"))
            for name, test in tables.t_tests.items()
        ),
    )
    click.echo("The last test is the paper's. It flatters the hierarchy, whose softmaxes have fewer outputs.")


def print_mlp_tables(tables: MlpTables) -> None:
    def grid(title: str, cell: Callable[[Case], str]) -> None:
        rows: dict[str, list[str]] = {}
        for case in tables.cases:
            rows.setdefault(case.algorithm, []).append(cell(case))
        transfers = dict.fromkeys(case.transfer for case in tables.cases)
        _table(title, ("Algorithm", *transfers), ((name, *cells) for name, cells in rows.items()))

    def scores(case: Case) -> str:
        held_out = case.cross_validated.value if case.cross_validated else None
        return f"{_percent(case.training_score)} / {_percent(held_out)}"

    grid("Right answers in %: on the training rows, as in the paper / cross-validated (Table 3)", scores)
    grid("Hidden layers / (neurons) (Table 5)", _shape)
    for case in tables.cases:
        for refusal in case.skipped:
            click.echo(f"Skipped {refusal}", err=True)
    best = tables.best
    click.echo(f"\nBest by the paper's method: {best.algorithm}, {best.transfer}, {_shape(best)}")
    print_table(
        [
            ("On the training rows, %", _percent(best.training_score)),
            ("Cross-validated, with all choices made inside each fold, %", tables.cross_validated),
        ]
    )


def _table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    click.echo(f"\n{title}")
    print_table(rows, header)


def _shape(case: Case) -> str:
    return f"{len(case.hidden)}/({','.join(map(str, case.hidden))})"


def _summary(run: Run) -> tuple[object, ...]:
    return _percent(run.measures.mean["sensitivity"]), run.measures.accuracy


def _class_cells(score: ClassScore) -> list[object]:
    rates = (getattr(score, name) for name in MEASURES[1:])
    return [score.auroc or "-", *(_percent(rate and rate.value) for rate in rates)]


def _mean_cells(measures: Measures) -> list[str]:
    area, *rates = (_percent(measures.mean[name]) for name in MEASURES)
    return [f"{area} ({'-'.join(map(_percent, measures.auroc_interval))})" if measures.auroc_interval else area, *rates]


def _span(counts: Sequence[int]) -> str:
    return "-".join(map(str, sorted({min(counts), max(counts)})))


def _percent(value: float | None) -> str:
    return _number(value and 100 * value, ".1f")


def _number(value: float | None, form: str) -> str:
    return "-" if value is None else format(value, form)
