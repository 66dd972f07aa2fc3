"""Exact arithmetic on algebraic constants, as rational polynomials in one primitive element θ.

A field ℚ(θ) grows by one root ρ at a time, as in Trager's algorithm:

1. Take θ′ = ρ + k θ. Its norm is the characteristic polynomial of multiplication by θ′ on the basis ρⁱ θʲ.
2. For all but a few whole k the norm has no repeated root, and then the powers of θ′ are a basis too.
3. Solving in that basis writes θ, and with it every earlier part, as a polynomial in θ′.
4. The minimal polynomial of θ′ is the factor of the norm that vanishes there, which balls pick out.

SymPy's own number fields take minutes over the roots that this package returns.
"""

from collections.abc import Callable, Iterable
from itertools import count

import sympy
from flint import arb, arb_poly, ctx, fmpq, fmpq_mat, fmpq_poly, fmpz_poly
from sympy import Expr

from wpca_sym._algebra.algebraic import Algebraic
from wpca_sym._algebra.arithmetic import Arithmetic, horner, power
from wpca_sym._algebra.balls import evaluate, place_among, to_flint
from wpca_sym._algebra.conversion import as_rational
from wpca_sym._algebra.evaluation import settle
from wpca_sym._algebra.minimal_polynomials import primitive
from wpca_sym._algebra.real_root import X, roots_of
from wpca_sym._algebra.secular_polynomials import numerator_coefficients
from wpca_sym._support.scalars import describe

MAX_DEGREE = 64
"""The greatest product of the degrees of a field and of a polynomial whose root joins it."""


class OutOfReach(ValueError):
    """A constant is not known to be algebraic, or the field would be too large."""


class Element(Arithmetic):
    """A polynomial in θ, reduced by θ's minimal polynomial."""

    def __init__(self, polynomial: fmpq_poly | fmpq | list[fmpq], modulus: fmpq_poly) -> None:
        self.polynomial, self.modulus = fmpq_poly(polynomial) % modulus, modulus

    def __add__(self, other: object) -> "Element":
        return Element(self.polynomial + getattr(other, "polynomial", other), self.modulus)

    def __mul__(self, other: object) -> "Element":
        return Element(self.polynomial * getattr(other, "polynomial", other), self.modulus)

    def __truediv__(self, other: "Element") -> "Element":
        if not other:
            raise ZeroDivisionError
        # Solving other × inverse = 1 takes a time that follows the answer's length, unlike Euclid's method.
        size, multiples = self.modulus.degree(), [other.polynomial]
        while len(multiples) < size:
            multiples.append(multiples[-1].left_shift(1) % self.modulus)
        matrix = fmpq_mat([[multiple[k] for multiple in multiples] for k in range(size)])
        inverse = matrix.solve(_basis_vector(0, size), algorithm="dixon")
        return self * Element(inverse.entries(), self.modulus)

    def __bool__(self) -> bool:
        return not self.polynomial.is_zero()


class NumberField:
    """The rationals, with every irrational part of some constants joined to them."""

    def __init__(self, constants: Iterable[Expr], max_degree: int = MAX_DEGREE) -> None:
        self.max_degree = max_degree
        self.modulus = fmpq_poly([0, 1])
        self.theta = sympy.S.Zero
        self._parts: dict[Expr, fmpq_poly] = {}
        for constant in constants:
            self._include(constant)

    def element(self, constant: Expr) -> Element:
        """A constant that is made of this field's parts."""
        return evaluate(constant, self._leaf)

    def algebraic(self, element: Element) -> Algebraic:
        """The same number, in the form that has digits, a sign and a SymPy expression."""
        coefficients = list(map(as_rational, element.polynomial.coeffs()))

        def formula(theta: object, convert: Callable[[Expr], object]) -> object:
            return horner(list(map(convert, coefficients)), theta)

        modulus = primitive(self.modulus)
        return Algebraic(modulus, formula, _place(self.theta, modulus))

    def root_of(self, root: Expr) -> Algebraic:
        """A `LargestRoot` whose masses and poles lie in this field."""
        masses, poles = (list(map(self.element, numbers)) for numbers in root.args[:2])
        coefficients = numerator_coefficients(masses, poles, int(root.args[2]), self._leaf(sympy.S.One))
        norm = as_rational_polynomial(coefficients) or self._multiplication(coefficients, 0).charpoly()
        factor = _vanishing_factor(root, norm)
        return Algebraic.root(factor, _place(root, factor))

    def _leaf(self, part: Expr) -> Element:
        if part.is_Rational:
            return Element(to_flint(part), self.modulus)
        if part.is_Pow:
            return power(Element(self._parts[_radical(part)], self.modulus), part.exp.p)
        return Element(self._parts[part], self.modulus)

    def _include(self, constant: Expr) -> None:
        """Join each root in the constant, the innermost first."""
        if constant.is_Rational or constant in self._parts:
            return
        if constant.is_Add or constant.is_Mul or (constant.is_Pow and constant.exp.is_Integer):
            for part in constant.args:
                self._include(part)
        elif constant.is_Pow and constant.exp.is_Rational:
            self._include(constant.base)
            if _radical(constant) not in self._parts:
                self._check_degree(constant.exp.q)
                lower = [self.element(-constant.base), *[self._leaf(sympy.S.Zero)] * (constant.exp.q - 1)]
                self._join(_radical(constant), [*lower, self._leaf(sympy.S.One)])
        else:
            monic = atom_polynomial(constant).monic().all_coeffs()
            self._join(constant, [self._leaf(coefficient) for coefficient in reversed(monic)])

    def _join(self, root: Expr, coefficients: list[Element]) -> None:
        """Join a root of a monic polynomial without repeated roots. The new θ is root + shift × θ."""
        if self.modulus.degree() == 1:
            whole = as_rational_polynomial(coefficients)
            self.modulus, self.theta = fmpq_poly(_vanishing_factor(root, whole)), root
            self._parts[root] = fmpq_poly([0, 1])
            return
        # All but a few shifts tell the conjugates apart, and then the powers of the new θ are a basis.
        for shift in count(1):
            matrix = self._multiplication(coefficients, shift)
            norm = matrix.charpoly()
            if norm.gcd(norm.derivative()).degree() == 0:
                break
        size = matrix.nrows()
        powers = [_basis_vector(0, size)]
        while len(powers) < size:
            powers.append(matrix * powers[-1])
        basis = fmpq_mat([column.entries() for column in powers]).transpose()
        self.theta = root + shift * self.theta
        self.modulus = fmpq_poly(_vanishing_factor(self.theta, norm))
        old_theta = fmpq_poly(basis.solve(_basis_vector(1, size)).entries()) % self.modulus
        self._parts = {part: value(old_theta) % self.modulus for part, value in self._parts.items()}
        self._parts[root] = fmpq_poly([0, 1]) - shift * old_theta

    def _multiplication(self, coefficients: list[Element], shift: int) -> fmpq_mat:
        """Multiplication by x + shift × θ modulo a monic polynomial in x, on the basis xⁱ θʲ."""
        degree, width = len(coefficients) - 1, self.modulus.degree()
        self._check_degree(degree)
        zero, theta = Element(0, self.modulus), Element([0, 1], self.modulus)
        columns = []
        for i in range(degree):
            for j in range(width):
                unit = Element([0] * j + [1], self.modulus)
                image = [zero] * (degree + 1)
                image[i], image[i + 1] = unit * theta * shift, unit
                reduced = [value - image[-1] * c for value, c in zip(image, coefficients, strict=True)]
                columns.append([value.polynomial[k] for value in reduced[:-1] for k in range(width)])
        return fmpq_mat(columns).transpose()

    def _check_degree(self, degree: int) -> None:
        total = degree * self.modulus.degree()
        if total > self.max_degree:
            raise OutOfReach(
                f"these constants need a number field of degree {total:,}, "
                f"and the limit is {self.max_degree}; give some of them as fractions"
            )


def as_rational_polynomial(coefficients: list[Element]) -> fmpq_poly | None:
    """FLINT's form of the polynomial, if every coefficient is rational."""
    if any(coefficient.polynomial.degree() > 0 for coefficient in coefficients):
        return None
    return fmpq_poly([coefficient.polynomial[0] for coefficient in coefficients])


def atom_polynomial(constant: Expr) -> sympy.Poly:
    """The minimal polynomial of a `CRootOf`, or of a constant such as cos(π/7)."""
    if isinstance(constant, sympy.CRootOf):
        return constant.poly
    if hasattr(constant, "ball"):
        raise OutOfReach(f"this root needs a number field past the limit of degree {MAX_DEGREE}")
    if not constant.is_algebraic:
        raise OutOfReach(f"{describe(constant)} is not known to be algebraic")
    return sympy.minimal_polynomial(constant, X, polys=True)


def _basis_vector(place: int, size: int) -> fmpq_mat:
    return fmpq_mat(size, 1, [int(row == place) for row in range(size)])


def _radical(part: Expr) -> Expr:
    """x^(1/q) for x^(p/q)."""
    return sympy.Pow(part.base, sympy.Rational(1, part.exp.q), evaluate=False)


def _vanishing_factor(root: Expr, polynomial: fmpq_poly) -> fmpz_poly:
    """The irreducible factor that has this root: the only one that no ball around the root rules out."""
    factors = [factor for factor, _ in primitive(polynomial).factor()[1]]

    def only_factor(ball: arb) -> fmpz_poly | None:
        possible = [factor for factor in factors if arb_poly(factor)(ball).contains(0)]
        return possible[0] if len(possible) == 1 else None

    return settle(root, only_factor)


def _place(root: Expr, polynomial: fmpz_poly) -> int:
    """Its index among the real roots of an irreducible polynomial."""
    return settle(root, lambda ball: place_among(ball, roots_of(polynomial, ctx.prec)))
