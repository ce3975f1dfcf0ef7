"""A reader who searches the manual for the words that chla printed finds their explanation."""

import re

import pytest

from chla import Flag
from chla.outcome import counts_in_words
from tests.manual.pages import ROOT

TEXT = (ROOT / "docs/flags.md").read_text("utf-8")
#: The paragraph under each heading, on one line and in lower case.
EXPLANATIONS = {
    heading.lower(): " ".join(text.lower().split()) for heading, text in re.findall(r"### (.+)\n([^#]+)", TEXT)
}


@pytest.mark.parametrize("flag", Flag, ids=lambda flag: flag.label)
def test_each_flag_has_a_heading_in_the_words_of_messages(flag):
    printed = counts_in_words({flag.label: 1}).removeprefix("1 ")

    assert EXPLANATIONS[printed].startswith(f"`{flag.label}`, {flag.value}")
