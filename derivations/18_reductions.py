"""Signal gains, missing cells and whitening.

Each of these is the usual model in other units. A group with the signal variance g λ acts as one with the
noise variance v/g and the weight g w. Seeing a share o of its cells puts g o² for g and v o for v. Whitening
multiplies λ by a factor t, and scaling the component back magnifies its error.
"""

from itertools import product

from notation import NOTATION, c, lam, p, v, v1, w, w1
from proof import Proof, equal
from sympy import Symbol, sqrt, symbols

from wpca_sym import Model, extensions, formulas
from wpca_sym.exact import GroupSum, per_group

proof = Proof(__doc__, NOTATION)
g, o = symbols("g o", positive=True)
u1, u2, z, n1, n2 = symbols("u_1 u_2 z n_1 n_2", real=True)


def cells(signal, noise):
    """Two cells of one sample, with the score z and the noise n."""
    return [sqrt(signal) * z * u + sqrt(noise) * n for u, n in ((u1, n1), (u2, n2))]


with proof.case("Signal gains"):
    y1, y2, new1, new2 = symbols("y_1 y_2 ytilde_1 ytilde_2")
    proof.define(
        """Take any two cells of a sample with the gain g, where the component has the entries u. The score z
        and the noise n have variance 1. A tilde marks the sample with no gain and the noise variance v/g.""",
        dict(zip((y1, y2, new1, new2), cells(g * lam, v) + cells(lam, v / g), strict=True)),
    )
    proof.check(
        "With the weight g w, it adds the same to the weighted covariance.",
        equal(w * y1 * y2, g * w * new1 * new2),
    )
    gained, reduced = formulas.term(c, p, v, g * lam, w), formulas.term(c, p, v / g, lam, g * w)
    names = symbols("a m_A m_B m_C")
    proof.derive(
        "The library gives the second group this pole, and these numerators in A, B and C.",
        dict(zip(names, reduced, strict=True)),
    )
    proof.check("They are those of the first, with g λ for λ.", *map(equal, names, gained))
    best = Symbol("w_opt")
    proof.define(
        "These are the optimal weights of the second model.",
        {best: formulas.optimal_weight(v / g, 1, lam) / (lam + 1)},
    )
    proof.check("So these are optimal with gains.", equal(best / g, g / (v * (g * lam + v))))

with proof.case("Missing cells"):

    def mean_product(first, second):
        """Of two masked cells. It is quadratic in z and n, so signs can stand for any law of variance 1."""
        total, values = 0, cells(g * lam, v)
        for masks, signs in product(product((0, 1), repeat=2), product((-1, 1), repeat=3)):
            chance = o ** sum(masks) * (1 - o) ** (2 - sum(masks)) / 8
            masked = masks[first] * values[first] * masks[second] * values[second]
            total += chance * masked.xreplace(dict(zip((z, n1, n2), signs, strict=True)))
        return total.expand()

    variance, covariance = symbols("S_11 S_12")
    proof.derive(
        """Keep each cell with the probability o, independently of all else, and set the rest to 0. Averaging
        over the mask, the score and the noise gives one cell's variance, and the covariance of two.""",
        {variance: mean_product(0, 0), covariance: mean_product(0, 1)},
    )
    proof.check(
        "These are the moments for the gain g o² and the noise variance v o, but for one term.",
        equal(covariance, g * o**2 * lam * u1 * u2),
        equal(variance - (g * o**2 * lam * u1**2 + v * o), o * (1 - o) * g * lam * u1**2),
    )
    proof.argue(
        """That term vanishes in the limit if the component is spread over many columns. It is assumed that
        the limits depend on the masked cells only through these moments. Simulation agrees."""
    )
    model = Model(samples_per_dimension=c, proportions=[1], noise_variances=[v1], signal_variance=lam)
    found = extensions.equations(model, [w1], column_variances=[1], signal_gains=[g], observed=[o])
    term = formulas.term(c, 1, v1 * o, g * o**2 * lam, w1)
    at, B_o = formulas.Point(found.x, [term], c), Symbol("B_o")
    proof.derive(
        "This is the library's B for one such group, with even columns.",
        {B_o: found.B.subs(found.y, at.C / (at.C - 1))},
    )
    proof.check("It is the usual B after that substitution.", equal(B_o, at.B))

with proof.case("Whitening"):
    u, n = per_group("u n", real=True)
    s = per_group("s", positive=True)
    t, m, r = symbols("t m r", positive=True)
    proof.assume(
        """Here sums run over single columns. A column has the noise factor s and the component's entry u,
        so the share e of a group of columns is its sum of u².""",
        equal(GroupSum(u**2), 1),
        equal(GroupSum(u**2 / s), t),
    )
    whitened = u / sqrt(s * t)
    proof.check(
        "Dividing each column by √s evens out the noise. It leaves a unit component with the variance t λ.",
        equal(GroupSum(whitened**2), 1),
        equal(GroupSum((sqrt(lam) * u / sqrt(s)) ** 2), t * lam),
    )
    b = per_group("b")
    proof.define(
        """The fit recovers the share r of that component, and its error lies along a unit vector n. Scaling
        it back gives b.""",
        {b: sqrt(s) * (sqrt(r) * whitened + sqrt(1 - r) * n)},
    )
    proof.argue(
        """For Gaussian noise, n is uniform among the directions orthogonal to the whitened component. So the
        next two sums tend to these values, where m is the mean of s. That is assumed, for other noise too."""
    )
    proof.assume("In the limit:", equal(GroupSum(sqrt(s) * u * n), 0), equal(GroupSum(s * n**2), m))
    proof.check(
        "The squared cosine of b and u is the library's recovery.",
        equal(GroupSum(b * u) ** 2 / GroupSum(b**2), formulas.unwhitened_recovery(r, t * m)),
    )
