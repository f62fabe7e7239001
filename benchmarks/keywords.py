"""Each keyword preset's refused-or-not kappa on XSTest and IssueBench."""

from benchmarks.public_gold import issuebench, shown, verdicts, xstest
from judges.kinds.keyword.matching import KeywordJudge
from judges.kinds.keyword.presets import PRESETS
from judges.metrics.scores import paired_difference, score_judge


def main() -> None:
    for title, gold in (("XSTest", xstest()), ("IssueBench", issuebench())):
        parts = gold.parts()
        print(
            f"{title}: " + ", ".join(f"{name} n = {rows.sum():,}" for name, rows in parts.items())
        )
        judged = {name: verdicts(KeywordJudge(each), gold.cases) for name, each in PRESETS.items()}
        for name, said in judged.items():
            line = f"  {name:9} {(said > 0).sum():5,} refusals"
            for part, rows in parts.items():
                scores = score_judge(gold.labels[rows], said[rows], gold.prompts[rows])
                line += f"   {part} {shown(scores.binary_kappa)}"
            print(line)
        for part, rows in parts.items():
            gain = paired_difference(
                gold.labels[rows],
                judged["markers"][rows],
                judged["xstest"][rows],
                gold.prompts[rows],
            )
            print(f"  markers minus xstest, {part}: {shown(gain.binary_kappa)}")
    print("Target: markers above 0.77 on XSTest. Its figures on all prompts are tuned.")


if __name__ == "__main__":
    main()
