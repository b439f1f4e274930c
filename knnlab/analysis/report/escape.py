"""Users' text, written so that Markdown and LaTeX show it as it is."""

import re
import unicodedata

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
    '"': r"\texttt{\char34}",  # babel makes it a shorthand
    "·": r"\textperiodcentered{}",
    "–": r"\textendash{}",
    "—": r"\textemdash{}",
    "°": r"\textdegree{}",
    "‘": "`{}",
    "’": "'{}",
    "“": "``",
    "”": "''",
}
_LETTERS = {"ß": "ss", "ø": "o", "Ø": "O", "æ": "ae", "Æ": "AE", "œ": "oe", "ł": "l", "Ł": "L", "ı": "i"}
_LATEX |= {letter: f"\\{name}{{}}" for letter, name in _LETTERS.items()}
_SYMBOLS = {
    "≥": "geq", "≤": "leq", "≠": "neq", "≈": "approx", "±": "pm", "×": "times", "÷": "div", "∞": "infty",
    "√": "surd", "→": "rightarrow", "←": "leftarrow", "∈": "in", "∑": "sum", "∂": "partial", "∇": "nabla",
    "ℓ": "ell", "ς": "varsigma", "λ": "lambda",
}  # fmt: skip
_SYMBOLS |= {letter: unicodedata.name(letter).split()[-1].lower() for letter in "αβγδεζηθικμνξπρστυφχψω"}
_SYMBOLS |= {letter: _SYMBOLS[letter.lower()].title() for letter in "ΓΔΘΛΞΠΣΥΦΨΩ"}
_LATEX |= {symbol: f"\\ensuremath{{\\{name}}}" for symbol, name in _SYMBOLS.items()}
_LATEX |= dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο−", "ABEZHIKMNOPTXo-"))  # LaTeX has no names for look-alikes
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327", "`'^~=u.\"rHvdc")
)


def markdown(text: object) -> str:
    return _LIST_NUMBER.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", " ".join(str(text).split())))


def latex(text: object) -> str:
    """ASCII that every engine compiles with its default fonts."""
    escaped = "".join(map(_character, unicodedata.normalize("NFC", " ".join(str(text).split()))))
    return re.sub("-(?=-)", "-{}", escaped)  # two hyphens would make a dash


def _character(character: str) -> str:
    if character in _LATEX or (character.isascii() and character.isprintable()):
        return _LATEX.get(character, character)
    parts = unicodedata.normalize("NFKD", character)
    if parts == character:  # no font is sure to have it
        return f"{{[}}U+{ord(character):04X}]"
    if parts[-1] in _ACCENTS:
        return f"\\{_ACCENTS[parts[-1]]}{{{latex(parts[:-1])}}}"
    return "".join(map(_character, parts))
