"""A reader who searches the manual for the words that chla printed finds their explanation."""

import re

import jinja2
import pytest

from chla import Flag
from chla.outcome import counts_in_words
from chla.summaries.observations import STATUSES
from chla.summaries.week import ACTIONS
from tests.manual.pages import ROOT


def read(page):
    return (ROOT / "docs" / page).read_text("utf-8").lower()


#: The paragraph under each heading, on one line.
EXPLANATIONS = {name: " ".join(text.split()) for name, text in re.findall(r"### (.+)\n([^#]+)", read("flags.md"))}
PAGE_WORDS = jinja2.Environment(loader=jinja2.PackageLoader("chla.report", ".")).get_template("lake_parts.html").module


@pytest.mark.parametrize("flag", Flag, ids=lambda flag: flag.label)
def test_each_flag_is_explained_in_the_words_of_messages_tables_and_pages(flag):
    in_messages = counts_in_words({flag.label: 1}).removeprefix("1 ")
    if flag < Flag.MASKED_BY_USER:
        on_pages = PAGE_WORDS.cautions(flag.label)
    else:
        on_pages = PAGE_WORDS.hidden_by({"hidden_by": flag.label})

    explanation = EXPLANATIONS[in_messages]

    assert explanation.startswith(f"`{flag.label}`, {flag.value}")
    assert on_pages in f"{in_messages}. {explanation}"


def test_no_two_flags_share_a_sentence_in_the_explorer():
    assert len({flag.sentences[0] for flag in Flag}) == len(Flag)


def test_each_status_and_action_has_a_row():
    assert [status for status in STATUSES if f"\n| `{status}` |" not in read("series.md")] == []
    assert [action for action in ACTIONS if f"\n| {action} |" not in read("guide/this-week.md")] == []
