"""Turn any symbol's name into LaTeX that compiles, keeping different symbols apart."""

import re
import unicodedata
from collections.abc import Iterable

from wpca_sym.exact.export.names import spelled

_LETTERS = """alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau
    upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega
    varepsilon vartheta varrho varphi ell"""
_ACCENT = "bar|hat|tilde"
_SUBSCRIPTED = re.compile(
    rf"\\?([A-Za-z]+?)({_ACCENT})?(?:_?([0-9]+)|_\\?([A-Za-z0-9]+)|_\{{\\?([A-Za-z0-9, ]+)\}})?_?"
)
_SPECIALS = {"\\": r"\backslash{}", "^": r"\wedge{}", "~": r"\sim{}", " ": r"\ "}


def latex_names(names: Iterable[str]) -> list[str]:
    """A different piece of LaTeX for each name. A name that is taken gets a prime."""
    latex: list[str] = []
    for name in names:
        text = latex_name(name)
        while text in latex:
            text = _raised(text, "'")
        latex.append(text)
    return latex


def latex_name(name: str) -> str:
    """Only the name of a letter or of an accent becomes a command."""
    if square := re.fullmatch(r"(.+?)(?:²|\^2|\^\{2\})(_.+)?", name):
        return _raised(latex_name(square[1] + (square[2] or "")), "^{2}")
    match = _SUBSCRIPTED.fullmatch(re.sub(rf"^\\({_ACCENT})\{{(\\?[A-Za-z]+)\}}", r"\2\1", spelled(name)))
    if match is None:
        text = rf"\mathit{{{''.join(map(_escaped, unicodedata.normalize('NFD', spelled(name))))}}}"
        return f"[{text}]" if re.search(r"[-+*/<>=|,^~]", name) else text  # or it would read as arithmetic
    stem, accent, *subscripts = match.groups()
    text = rf"\{accent}{{{_word(stem)}}}" if accent else _word(stem)
    subscript = ",".join(map(_word, re.findall(r"\w+", "".join(filter(None, subscripts)))))
    return f"{text}_{{{subscript}}}" if subscript else text


def _raised(text: str, superscript: str) -> str:
    """A group, which can take a power. TeX drops the braces of a group that holds only an accented letter."""
    return "{" + ("{}" if re.match(rf"\\({_ACCENT})", text) else "") + text + superscript + "}"


def _word(word: str) -> str:
    if word in _LETTERS.split():
        return f"\\{word}"
    return word if len(word) == 1 or word.isdigit() else rf"\mathit{{{word}}}"


def _escaped(character: str) -> str:
    if character in "#$%&_{}":
        return f"\\{character}"
    if character.isascii() and character.isprintable():
        return _SPECIALS.get(character, character)
    return "" if unicodedata.combining(character) else f"u{ord(character):04X}"
