"""The rules that turn a raw and a matched effect into a verdict and its reason."""

from typing import NamedTuple

from camostats.stats.inference.effects import MIN_RING_COUNT, Effect

MIN_CLASS_SIZE = 10
FINDINGS = ("lower", "higher")
SIGNIFICANCE_LEVEL = 0.05
_MIN_EFFECT_SIZE = 0.03  # minimum distance from 0.5 for a finding, regardless of its p-value


class ClassSummary(NamedTuple):
    """The nodes of one class: how many have a value of a statistic, and the median value."""

    node_count: int
    defined_count: int
    undefined_count: int
    median: float


def decide_verdict(
    fraud: ClassSummary,
    normal: ClassSummary,
    raw: Effect,
    matched: Effect,
    covariates: str,
    reads_labels: bool,
) -> tuple[str, str, str]:
    """Return the verdict, its reason, and that reason with both effect sizes inserted.

    `covariates` names what the nodes were matched on, and is empty if they were not.
    """
    if reason := _describe_insufficient_data(fraud, normal, matched, covariates):
        return "undetermined", reason, reason
    verdict, reason = _classify_effects(raw, matched, covariates)
    if reads_labels and verdict == "degree-explained" and matched.tied_fraction > 0.5:
        # The members of a group have the same neighbours, and its size can identify the group.
        verdict = "undetermined"
        reason = f"fraudsters are {_get_direction(raw)}, but most match only within their own group"
    matched_text = f", matched {matched.value:.2f}" if covariates else ""
    effects = "" if raw.tied_fraction == 1 else f" (effect {raw.value:.2f}{matched_text})"
    caveat = ""
    if fraud.undefined_count > (count := fraud.defined_count):
        caveat = f"; only {count:,} of the {fraud.node_count:,} fraudsters have a value"
    return verdict, reason + caveat, reason + effects + caveat


def describe_rings(ring_count: int) -> str:
    return f"the fraudsters form {ring_count} ring{'s' * (ring_count != 1)}"


def _classify_effects(raw: Effect, matched: Effect, covariates: str) -> tuple[str, str]:
    if _is_finding(matched):
        direction, subject = _get_direction(matched), "fraudsters"
        if matched.fraud_count < 0.8 * raw.fraud_count:
            subject = f"the {matched.fraud_count:,} fraudsters with a match"
        condition = f" of equal {covariates}" if covariates else ""
        return direction, f"{subject} are {direction} than normal users{condition}"
    if matched.ring_count < MIN_RING_COUNT and abs(matched.value - 0.5) >= _MIN_EFFECT_SIZE:
        clause = f"{describe_rings(matched.ring_count)}, too few to tell this difference"
        return "undetermined", f"{clause} from those between normal communities"
    if _is_finding(raw):
        clause = f"fraudsters are {_get_direction(raw)}"
        if (
            (matched.value - 0.5) / (raw.value - 0.5) > 0.5
            and matched.p_value > SIGNIFICANCE_LEVEL
            and matched.low < raw.value < matched.high
        ):
            return "undetermined", f"{clause}, but too few match to rule {covariates} in or out"
        return "degree-explained", f"{clause}, but not at equal {covariates}"
    if raw.tied_fraction == 1:
        return "none", "every labelled user has the same value, so it can't tell the classes apart"
    if min(raw.p_value, matched.p_value) <= SIGNIFICANCE_LEVEL:
        return "none", "the difference is too small to matter"
    return "none", "no difference found beyond chance"


def _describe_insufficient_data(
    fraud: ClassSummary, normal: ClassSummary, matched: Effect, covariates: str
) -> str | None:
    if not fraud.node_count and not normal.node_count:
        return "no user is labelled, so there are no classes to compare"
    if not fraud.node_count or not normal.node_count:
        empty_class = "normal" if fraud.node_count else "fraud"
        return f"no user is labelled {empty_class}, and a comparison needs both classes"
    for fraud_count, normal_count, condition in (
        (fraud.defined_count, normal.defined_count, "have a value"),
        (matched.fraud_count, matched.normal_count, f"can be matched by {covariates or 'fold'}"),
    ):
        if min(fraud_count, normal_count) < MIN_CLASS_SIZE:
            return (
                f"{fraud_count:,} fraud and {normal_count:,} normal users {condition}, "
                f"and a verdict needs {MIN_CLASS_SIZE} of each"
            )
    return None


def _is_finding(effect: Effect) -> bool:
    return effect.p_value <= SIGNIFICANCE_LEVEL and abs(effect.value - 0.5) >= _MIN_EFFECT_SIZE


def _get_direction(effect: Effect) -> str:
    return "lower" if effect.value > 0.5 else "higher"
