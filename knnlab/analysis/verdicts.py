"""What a paired test found, and the sentences that say it."""

from dataclasses import dataclass

from knnlab.analysis import phrases
from knnlab.core import scores


@dataclass(frozen=True)
class Comparison:
    """Run b against run a, on the same samples."""

    a: int
    b: int
    n: int
    only_a: int  #: samples that only a got right: b broke them
    only_b: int  #: samples that only b got right: b fixed them
    difference: float  #: in the score, b minus a
    ci_low: float  #: not adjusted for the number of comparisons
    ci_high: float
    mcnemar_p: float  #: exact, for accuracy on independent samples
    holm_p: float  #: `p_value` after Holm's correction
    z: float  #: the test that ignores the pairing
    z_p: float  #: one-sided, for "b is better"
    k_a: int | None
    k_b: int | None
    correct_a: int
    correct_b: int
    name_a: str
    name_b: str
    level: float
    score: str
    test: str
    p_value: float
    value_a: float
    value_b: float
    data: str  #: the samples, in words

    @property
    def significant(self) -> bool:
        return self.holm_p < 1 - self.level

    @property
    def finding(self) -> str:
        return ("better" if self.difference > 0 else "worse") if self.significant else "no difference shown"

    @property
    def verdict(self) -> str:
        """The finding, then its data and its test. It holds run names, which are users' text."""
        a, b = self.name_a, self.name_b
        if a == b and self.a != self.b:
            a, b = f"{a} (run {self.a})", f"{b} (run {self.b})"
        sign = -1 if self.finding == "worse" else 1
        low, high = sorted((100 * sign * self.ci_low, 100 * sign * self.ci_high))
        evidence = (
            f"{100 * self.level:g}% interval {low:.2f} to {high:.2f}; p {phrases.p_value(self.holm_p, '= ')}"
        )
        if self.holm_p != self.p_value:
            evidence += " after Holm's correction"
        samples = f"fixed {phrases.count(self.only_b, 'sample')} and broke {self.only_a:,}"
        if self.significant:
            text = f"{b} is {100 * abs(self.difference):.2f} points {self.finding} than {a} ({evidence}): it {samples}."
        else:
            text = (
                f"No difference shown between {b} and {a} ({100 * self.difference:+.2f} points; {evidence}): "
                f"{b} {samples}."
            )
        text += (
            f" That is {scores.SCORES[self.score].title}, {self.value_b:.2%} against {self.value_a:.2%} "
            f"on {self.data}, by the {self.test}."
        )
        if self.significant == (low <= 0 <= high):
            text += f" The interval {'includes' if self.significant else 'excludes'} zero, but it is approximate and "
            text += "unadjusted: the p-value decides."
        return text

    @property
    def z_verdict(self) -> str:
        """The paper's test, with its hypotheses and its threshold."""
        outcome = "above 1.96, so H0 is rejected" if self.z > 1.96 else "not above 1.96, so H0 stands"
        return (
            f"The z-test of accuracy in Grover and Toghi's sliding-window paper ignores the pairing. "
            f"H0: {self.name_b} is no better than {self.name_a}; H1: it is better. "
            f"z = {self.z:.2f} (one-sided p {phrases.p_value(self.z_p, '= ')}) is {outcome}."
        )
