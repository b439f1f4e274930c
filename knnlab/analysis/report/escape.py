"""Users' text, written so that Markdown and LaTeX show it as it is."""

import re

_MARKUP = re.compile(r"[\\`*_{}\[\]<>#|~$&]|:(?=\S)|^[-+]")
_LIST_NUMBER = re.compile(r"^(\d+)([.)](?: |$))")
_LATEX = {character: "\\" + character for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    "[": "{[}",  # else it is an option of the line break before it
    "*": "{*}",
    "·": r"\textperiodcentered{}",
}


def markdown(text: object) -> str:
    return _LIST_NUMBER.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", " ".join(str(text).split())))


def latex(text: object) -> str:
    escaped = "".join(_LATEX.get(character, character) for character in " ".join(str(text).split()))
    return re.sub("-(?=-)", "-{}", escaped)  # two hyphens would make a dash
