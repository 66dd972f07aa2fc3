"""Turn any symbol's name into an identifier, keeping different symbols apart."""

import keyword
import re
import unicodedata
from collections.abc import Iterable
from itertools import chain, count

# Each language's keywords, and the functions, macros and constants that exported code may rely on.
_CALLED = "abs sqrt hypot max min exp log sin cos tan sinh cosh tanh"
_IN_MATH_H = f"""{_CALLED} acos acosh asin asinh atan atan2 atanh cbrt ceil copysign drem erf erfc exp10 exp2
    expm1 fabs fdim finite floor fma fmax fmin fmod fpclassify frexp gamma ilogb isfinite isgreater isinf
    isless isnan isnormal isunordered j0 j1 jn ldexp lgamma llrint llround log10 log1p log2 logb lrint lround
    modf nan nearbyint nextafter nexttoward pow remainder remquo rint round scalb scalbln scalbn signbit
    significand sincos tgamma trunc y0 y1 yn"""
_RESERVED = {
    "python": f"{' '.join(keyword.kwlist)} math range float abs max min",
    "c": f"""auto break case char const continue default do double else enum extern float for
        goto if inline int long register restrict return short signed sizeof static struct switch
        typedef union unsigned void volatile while alignas alignof asm bool constexpr false nullptr
        static_assert thread_local true typeof typeof_unqual float_t double_t
        errno math_errhandling linux unix i386 main NULL INFINITY NAN HUGE MAXFLOAT DOMAIN SING OVERFLOW
        UNDERFLOW TLOSS PLOSS signgam
        {" ".join(name + end for name in _IN_MATH_H.split() for end in ("", "f", "l"))}""",
    "julia": f"""{_CALLED} baremodule begin break catch ccall cglobal const continue do else elseif end
        export false finally for function global if import in isa let local macro module public quote
        return struct true try using where while Float64 Inf Real""",
    "matlab": f"""{_CALLED} arguments break case catch classdef continue do else elseif end
        end_try_catch end_unwind_protect endarguments endclassdef endenumeration endevents endfor
        endfunction endif endmethods endparfor endproperties endspmd endswitch endwhile for function
        global if otherwise parfor persistent return spmd switch try until unwind_protect
        unwind_protect_cleanup while double inf nargin nargout varargin varargout
        arrayfun beta deal gamma numel size zeros""",
}
_C_MACRO = re.compile(r"(M|FP|MATH|HUGE)_.*")
_LONGEST = 50
"""MATLAB tells names apart by their first 63 characters."""


def identifiers(names: list[str], language: str, *, taken: Iterable[str] = ()) -> list[str]:
    """A different legal identifier for each name. A legal name that is not `taken` stays as it is."""
    used, chosen = {*_RESERVED[language].split(), *taken}, {}
    for place in sorted(
        range(len(names)),
        key=lambda place: _stem(names[place], language) != names[place] or names[place] in used,
    ):
        stem = _stem(names[place], language)
        candidates = chain([stem, f"{stem}_"], (f"{stem}_{number}" for number in count(2)))
        chosen[place] = next(candidate for candidate in candidates if candidate not in used)
        used.add(chosen[place])
    return [chosen[place] for place in range(len(names))]


def _stem(name: str, language: str) -> str:
    stem = re.sub(r"[^A-Za-z0-9_]+", "_", spelled(name))[:_LONGEST].lstrip("_")
    is_legal = stem[:1].isalpha() and not (language == "c" and _C_MACRO.fullmatch(stem))
    return stem if is_legal else f"x_{stem}"


def spelled(name: str) -> str:
    """With σ as sigma and ₁ as 1."""

    def spell(character: str) -> str:
        match = re.fullmatch(r"GREEK (SMALL|CAPITAL) LETTER (\w+)", unicodedata.name(character, ""))
        if match is None:
            return character
        word = match[2].replace("LAMDA", "LAMBDA")
        return word.lower() if match[1] == "SMALL" else word.title()

    return "".join(map(spell, unicodedata.normalize("NFKC", name)))
