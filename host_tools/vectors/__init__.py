"""Test vectors as files, and the comparison of an implementation's answers with them."""
