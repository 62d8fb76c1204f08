"""A seeded sample of the mutation benchmark."""

import random

import pytest

from tests.mutation.mutants import mutants
from tests.mutation.trying import CAUGHT, MISSED, InFirmware, Screened
from tests.support import need


def test_each_operator_and_constant_is_changed_and_comments_are_not():
    text = '#include "a1.h"\nint f(int *p) { return !p[0] && *p <= 0x1Fu; /* 1 + 2 */ }'
    changes = [(mutant.old, mutant.new) for mutant in mutants({"f.c": text}, "f.c")]
    assert changes == [("!", ""), ("0", "1"), ("&&", "||"), ("<=", "<"), ("0x1F", "0x20"), ("0x1F", "0x1e")]
    held_out = [(mutant.old, mutant.new) for mutant in mutants({"f.c": text}, "f.c", held_out=True)]
    assert held_out == [("<=", ">="), ("<=", "=="), ("0x1F", "0x0"), ("0x1F", "0x3e")]


@pytest.mark.parametrize(("kind", "count", "spared"), [(Screened, 60, 1), (InFirmware, 4, 1)])
def test_a_sample_of_mutants_is_caught(kind, count, spared, tmp_path):
    need("gcc", "tcc")
    subject = kind(tmp_path)
    outcomes = [(subject.outcome(mutant), str(mutant)) for mutant in random.Random(1).sample(subject.mutants(), count)]
    assert len([name for outcome, name in outcomes if outcome == MISSED]) <= spared, outcomes
    assert [outcome for outcome, _ in outcomes].count(CAUGHT) >= count // 2
