import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from farm.report.text import one_line, plain


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("\x1b[1;31mred\x1b[0m", "red"),
        ("\x9b2Jwiped", "wiped"),
        ("\x1b]52;c;aGk=\x07clipboard", "clipboard"),
        ("\x1b]8;;http://x\x1b\\link\x1b]8;;\x1b\\", "link"),
        ("\x1b]0;never ends\nnext line", "0;never ends\nnext line"),
        ("a\r\nb\tc\x00\x08", "a\nb\tc"),
        ("gnp.\u202eexe \udc80é✓", "gnp.exe é✓"),
    ],
)
def test_escape_sequences_go_and_text_stays(text, shown):
    assert plain(text) == shown


@settings(derandomize=True)
@given(st.text(st.sampled_from("\x1b\x9b\x07[]\\m;1P\n\r") | st.characters()))
def test_no_control_character_survives(text):
    assert {c for c in plain(text) if unicodedata.category(c) in ("Cc", "Cs")} <= {"\n", "\t"}


def test_a_long_message_is_cut_to_one_line():
    assert one_line("one\n  two three", 9) == "one two…"
