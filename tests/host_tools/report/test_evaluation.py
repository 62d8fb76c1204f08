from dataclasses import replace

import numpy as np
import pytest

from dgaforge.host_tools.report.evaluation import evaluation_page
from dgaforge.trainer.evaluation.samples import Samples
from dgaforge.trainer.evaluation.scores import Answers
from dgaforge.trainer.evaluation.summary import Evaluation, summarise
from dgaforge.trainer.gases import FAULT_GASES
from dgaforge.trainer.recipes.options import TrainingOptions
from tests.models import example
from tests.pages import Read
from tests.support import dgaforge


def page(labels, predicted, classes, gases=FAULT_GASES, held_out=True, options=None):
    samples = Samples.of(np.random.default_rng(0).lognormal(3, 1, (len(labels), len(gases))), gases, labels, classes)
    answers = Answers(samples, np.eye(len(classes))[predicted], np.array(predicted))
    summary = summarise("these rows", answers, held_out)
    return Read(evaluation_page(Evaluation(summary, answers), (), None if options else example(), options))


def test_the_matrix_counts_answers_by_label_and_class_names_stay_text():
    one, other = "$\\frac{ <b>", "过热 & more"
    read = page([one] * 3 + [other] * 2, [0, 0, 1, 1, 1], (one, other))
    assert read.conclusion == "The model is right on 80.0 % of 5 readings that it was not trained on"
    assert read.table("Label") == [{"Label": one, one: "2", other: "1"}, {"Label": other, one: ".", other: "2"}]
    assert len(read.images) == 4


def test_a_cross_validation_names_its_options_but_no_folder():
    options = TrainingOptions("hrbf", hierarchy=("N", ("D1", "T3")), confirmed="private/sure.csv")
    text = page(["D1", "T3"], [0, 1], ("D1", "T3"), options=options).text
    assert "kind hrbf, recipe field, hierarchy N,(D1,T3), confirmed sure.csv, folds 4" in text


def test_scores_on_training_rows_say_so_first():
    read = page(["D1", "T3"], [0, 1], ("D1", "T3"), held_out=False)
    assert (read.tone, read.conclusion[-22:]) == ("watch", "that it was trained on")


@pytest.mark.parametrize(("gases", "images"), [(FAULT_GASES, 4), (("H2", "CO"), 1)])
def test_one_class_or_few_gases_leave_out_the_plots_that_have_no_basis(gases, images):
    assert len(page(["D1"] * 3, [0, 0, 1], ("D1", "T3"), gases).images) == images


def test_evaluate_writes_what_it_prints(tmp_path):
    dgaforge("sample", "-o", "s.csv", cwd=tmp_path)
    printed = dgaforge("evaluate", "s.csv", "--report", "r.html", cwd=tmp_path).stdout
    read = Read(tmp_path / "r.html")
    assert "synthetic readings" in read.conclusion
    assert len(read.images) == 5
    for row in (*read.table("On faults"), *read.table("Class")):
        assert " ".join(row.values()) in " ".join(printed.split())


def test_the_triangle_is_set_beside_the_models_score_on_the_same_rows():
    read = page(["D1", "D1", "CD", "CD"], [0, 1, 1, 1], ("D1", "CD"))
    scores = dict(next(table for table in read.tables if table[0][0] == "Accuracy"))
    assert scores["On the 2 faults of IEC types"].startswith("50.0")
    assert "Duval triangle 1, on those" in scores


def test_the_conclusion_gives_the_scores_on_sources_left_out():
    samples = Samples.of(np.arange(1.0, 21).reshape(4, 5), FAULT_GASES, ["D1", "T3"] * 2, ("D1", "T3"))
    samples = replace(samples, source=np.array(["a", "a", "b", "b"]))
    right, left_out = (Answers(samples, np.eye(2)[each], np.array(each)) for each in ([0, 1, 0, 1], [0, 0, 1, 0]))
    summary = summarise("these rows", right, left_out=left_out)
    assert "right on 0.0 to 50.0 %" in evaluation_page(Evaluation(summary, right)).findings[-1]
