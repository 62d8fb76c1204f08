from dgaforge.trainer.classes import (
    DESCRIPTIONS,
    IEC_CLASSES,
    PAPER_CLASSES,
    class_code,
    class_codes,
    class_of_code,
    is_right,
    ordered,
)


def test_codes_come_in_their_usual_order_before_other_names():
    assert ordered(reversed(PAPER_CLASSES)) == PAPER_CLASSES
    assert ordered(["b", "A", *sorted(IEC_CLASSES), "b"]) == (*IEC_CLASSES, "A", "b")


def test_an_answer_may_be_more_exact_than_its_label_but_not_vaguer():
    assert all(is_right(*pair) for pair in [("T1", "T12"), ("T2", "OH1"), ("LED", "D1"), ("Leak", "Leak")])
    assert not any(is_right(*pair) for pair in [("T12", "T1"), ("T3", "T12"), ("OH2-CD", "T3")])


def test_released_class_codes_stay():
    """SCADA systems and logs in the field hold these numbers."""
    assert class_codes(IEC_CLASSES) == (1, 2, 3, 4, 5, 6, 7)
    assert class_codes(PAPER_CLASSES) == (1, 2, 10, 11, 12, 13, 14, 15, 16)
    assert class_codes(("D2", "DT", "T12", "Leak", "漏油")) == (4, 8, 9, 13642, 15300)
    assert [class_of_code(code) for code in class_codes(list(DESCRIPTIONS))] == list(DESCRIPTIONS)
    assert class_of_code(0) is class_of_code(class_code("Leak")) is None


def test_an_own_class_keeps_its_code_however_it_is_typed():
    assert class_code("Décharge") == class_code("de\u0301charge")


def test_no_two_classes_of_a_model_share_a_code():
    names = [f"fault {number}" for number in range(600)]
    plain, codes = [class_code(name) for name in names], class_codes(names)
    assert len(set(plain)) < len(set(codes)) == len(names)
    assert sum(a != b for a, b in zip(plain, codes, strict=True)) == len(names) - len(set(plain))
    assert class_codes(names[::-1]) == codes[::-1]
