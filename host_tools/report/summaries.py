"""Results as rows of plain cells, worded once for the terminal and for reports. None is a figure that has no basis."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dgaforge.host_tools.firmware.manifest import Footprint
    from dgaforge.host_tools.fleet.assessment import Assessment
    from dgaforge.host_tools.importer import Imported
    from dgaforge.host_tools.proof.verification import Verification
    from dgaforge.host_tools.training import Training
    from dgaforge.trainer.evaluation.comparison import MethodScore
    from dgaforge.trainer.evaluation.rivalry import Rivalry
    from dgaforge.trainer.evaluation.summary import Summary

Rows = list[tuple[object, ...]]
Headed = tuple[Rows, tuple[str, ...]]


def ppm_text(ppm: float | None) -> str:
    return "-" if ppm is None else f"{round(ppm) if ppm >= 1000 else round(ppm, 2):,.10g}"


def when(row: Mapping[str, Any], noun: str) -> str:
    """Place a reading by its time, or else by its sample number or its row, which a turned report calls a column."""
    if time := row["time"]:
        return str(time[:16].replace("T", " ").removesuffix(" 00:00") + " UTC" * time.endswith("+00:00"))
    return f"{noun} {row['row']}" if row["sample"] is None else f"sample {row['sample']}"


def ieee_text(row: Mapping[str, Any]) -> str:
    return ": ".join(filter(None, [row["ieee_status"] and f"status {row['ieee_status']}", row["ieee_reason"]]))


def diagnosis_rows(result: "Assessment", row: Mapping[str, Any]) -> Rows:
    """Set the model's likely classes beside each classical method. Only a reading with an alarm has a fault type."""
    from dgaforge.trainer.classes import describe
    from dgaforge.trainer.classical import TITLES

    answers = result.judged.row(row["index"], named=True)
    if not answers["typed"]:
        return []
    likely = [name for name in result.model.classes if f" or {name} or " in f" or {row['likely']} or "]
    chances = (f"{', '.join(dict.fromkeys([name, describe(name)]))}: {answers[f'p_{name}']:.0%}" for name in likely)
    rows = [
        ("Likely", row["likely"]),
        ("Probabilities", "; ".join(chances)),
        ("Remark", answers["remark"]),
        *((title, answers[method]) for method, title in TITLES.items()),
    ]
    return [each for each in rows if each[1]]


def model_rows(training: "Training | Imported") -> Rows:
    about = training.to_json()
    design = {name: value for name, value in about["design"].items() if name != "skipped" and value is not False}
    return [
        ("Model", f"{about['identity']}, {about['constants_bytes']:,} bytes of constants"),
        ("Design", settings_text(design)),
        ("Integer form", training.model.agreement),
    ]


def settings_text(settings: Mapping[str, object]) -> str:
    return ", ".join(f"{name.replace('_', ' ')} {_setting(value)}" for name, value in settings.items())


def _setting(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, tuple | list):
        return ",".join(f"({_setting(part)})" if isinstance(part, tuple | list) else str(part) for part in value)
    return f"{value:.3g}" if isinstance(value, float) else str(value)


def headline_rows(summary: "Summary") -> Rows:
    overall = summary.scores.overall
    rows: Rows = [("Accuracy", overall.accuracy)]
    if summary.training_score is not None:
        rows.append(("On the training rows", f"{100 * summary.training_score:.1f} (as the MLP paper scores)"))
    rows.append(("Truth in the top two", overall.top_two))
    if overall.fault_type and overall.fault_type != overall.accuracy:
        rows += [("Fault type, on faults", overall.fault_type), ("Fault in the top two", overall.fault_top_two)]
    if overall.fault_likely:
        rows.append(
            ("Fault among the likely classes", f"{overall.fault_likely}, with {overall.likely_count:.1f} named")
        )
    if len(summary.classical) > 1:
        own, duval = summary.classical[:2]
        if own.fault_type and overall.fault_type and own.fault_type.rows != overall.fault_type.rows:
            # The triangle cannot name every class, so the two are compared on the same, fewer rows.
            rows.append((f"On the {own.fault_type.rows:,} faults of IEC types", own.fault_type))
            rows.append((f"{duval.method}, on those", duval.fault_type))
        elif duval.fault_type:
            rows.append((f"{duval.method}, on faults", duval.fault_type))
    rows.append(("Calibration error", f"{100 * summary.scores.calibration.error:.1f}"))
    return [*rows, ("Range flag set", summary.range_flag)]


def rivalry_table(rivalry: "Rivalry") -> Headed:
    scores = {"This model": rivalry.this_model, "The built-in model": rivalry.built_in}
    header = (f"On the same {rivalry.built_in.rows:,} rows", "Accuracy", "Fault type")
    return [(name, score.accuracy, score.fault_type) for name, score in scores.items()], header


def rivalry_text(rivalry: "Rivalry") -> str:
    if rivalry.better == "neither":
        return "This model and the built-in one are right equally often on these rows."
    name = (
        "This model is better than the built-in one"
        if rivalry.better == "this model"
        else "The built-in model is better"
    )
    return f"{name} on these rows{'' if rivalry.clear else ', by a gap that chance could explain'}."


def class_table(summary: "Summary") -> Headed:
    return (
        [(c.name, c.rows, c.sensitivity, c.specificity, c.ppv, c.npv, c.auroc) for c in summary.scores.by_class],
        ("Class", "Rows", "Sensitivity", "Specificity", "PPV", "NPV", "AUROC"),
    )


def part_table(summary: "Summary") -> Headed:
    parts = {f"Source {name}": part for name, part in summary.by_source.items()}
    parts |= {f"Source {name}, left out of training": part for name, part in summary.source_left_out.items()}
    parts |= {"Confirmed by inspection": summary.confirmed} if summary.confirmed else {}
    return (
        [(name, part.rows, part.accuracy, part.fault_type, part.fault_top_two) for name, part in parts.items()],
        ("Part", "Rows", "Accuracy", "Fault type", "Fault in the top two"),
    )


def method_tables(summary: "Summary") -> list[Headed]:
    scored = {"On faults": summary.classical, "On confirmed faults": summary.confirmed_classical}
    return [_method_table(title, methods) for title, methods in scored.items() if methods]


def _method_table(title: str, methods: "Sequence[MethodScore]") -> Headed:
    labels = list(methods[0].by_label)
    rows: Rows = []
    for method in methods:
        by_label = (f"{100 * part.value:.0f}" if (part := method.by_label.get(x)) else None for x in labels)
        answered = method.answered and f"{100 * method.answered.value:.0f}"
        rows.append((method.method, answered, method.family, method.fault_type, *by_label))
    return rows, (title, "Answers", "Family, if it answers", "Fault type", *labels)


def cycles_text(mean: int, bound: int | None) -> str:
    most = f", and at most {bound:,} for any input" if bound else ""
    return f"{mean:,} on average{most} (Cortex-M0 timings, no wait states)"


def footprint_rows(size: "Footprint") -> Rows:
    ram = size.ram + size.stack
    cost = "not measured, as simavr is not installed"
    if size.worst is not None:
        cost = f"{size.mean:,} {size.unit}; worst measured {size.worst:,} (emulated core)"
    return [
        ("Flash", f"{size.flash:,} of {size.flash_size:,} bytes ({size.flash / size.flash_size:.0%})"),
        ("RAM", f"{ram:,} of {size.ram_size:,} bytes ({ram / size.ram_size:.0%}), with the stack"),
        (
            "Stack",
            f"at most {size.stack:,} bytes, with every interrupt"
            if size.stack_bounded
            else f"about {size.stack:,} bytes",
        ),
        ("Diagnosis", cost),
        *([("Cycles", cycles_text(size.cycles, size.cycle_bound))] if size.cycles else []),
        *(("No bound", sentence) for sentence in size.unbounded),
    ]


def check_rows(result: "Verification") -> list[tuple[str, str, str]]:
    """Return each check's name, result and evidence, less what the conclusion says. A silent device has none."""
    if result.identity is None:
        return []
    rows = [("Device", "", f"{result.identity.hardware}, at {result.connection}")]
    for check in result.checks:
        detail = "" if check.detail == result.conclusion else check.detail
        rows.append((check.name.capitalize(), "ok" if check.passed else "FAILED", detail))
    rows += [(left.name.capitalize(), "not checked", left.reason) for left in result.not_checked]
    return [*rows, ("Line", "FAULT" if result.interruption else result.line.grade, str(result.line))]
