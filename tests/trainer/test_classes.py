from dgaforge.trainer.classes import IEC_CLASSES, PAPER_CLASSES, is_right, ordered


def test_codes_come_in_their_usual_order_before_other_names():
    assert ordered(reversed(PAPER_CLASSES)) == PAPER_CLASSES
    assert ordered(["b", "A", *sorted(IEC_CLASSES), "b"]) == (*IEC_CLASSES, "A", "b")


def test_an_answer_may_be_more_exact_than_its_label_but_not_vaguer():
    assert all(is_right(*pair) for pair in [("T1", "T12"), ("T2", "OH1"), ("LED", "D1"), ("Leak", "Leak")])
    assert not any(is_right(*pair) for pair in [("T12", "T1"), ("T3", "T12"), ("OH2-CD", "T3")])
