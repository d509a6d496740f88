"""What the profile, and the classifier of `synergy`, find on each public graph."""

import logging

import camostats as cs
from benchmarks import labelled_graphs
from benchmarks.harness import print_table
from camostats.stats import FINDINGS


def main() -> None:
    logging.getLogger("camostats").setLevel(logging.ERROR)
    profile_rows, synergy_rows = [], []
    for name, graph in labelled_graphs.load_labelled_graphs(labelled_graphs.SOURCES):
        profile, steps = cs.compute_profile(graph), cs.synergy(graph)
        findings = profile.comparisons[profile.comparisons["verdict"].isin(FINDINGS)]
        findings = findings.sort_values("matched_effect", key=lambda effect: -(effect - 0.5).abs())
        strongest = findings.drop_duplicates("family")[["statistic", "matched_effect"]].to_numpy()
        pairs = profile.synergy.query("verdict == 'together'")
        profile_rows.append(
            [
                *(name, " ".join(profile.summary)),
                ", ".join(f"{statistic} {effect:.2f}" for statistic, effect in strongest),
                f"{len(pairs)} of {len(profile.synergy)}",
            ]
        )
        gains = steps.loc[steps["helps"], ["added", "gain"]].to_numpy()
        synergy_rows.append(
            [
                *(name, *(f"{auc:.3f}" for auc in steps["auc"].iloc[[0, -1]])),
                ", ".join(f"{family} {gain:+.3f}" for family, gain in gains) or "none",
            ]
        )
    header = ["graph", "summary", "strongest finding per family", "pairs together"]
    print_table("Profiles", header, profile_rows)
    print_table("Synergy", ["graph", "degrees", "all families", "gains that help"], synergy_rows)


if __name__ == "__main__":
    main()
