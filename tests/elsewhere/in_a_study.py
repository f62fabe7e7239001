"""The verdicts that a study gives, to compare with those given elsewhere."""

from judgedrift import open_study
from judgedrift.judge_files import load_judge
from judges.running.runner import run_judge

COMPARED = ["label", "probabilities", "binary", "tuned", "seen_prompt", "reason"]


def run_saved(study, saved, *names, question=None):
    """Load these saved judges into the study, and run them. Return every judge's verdicts."""
    for name in names:
        if path := saved.files.get(name):
            load_judge(study, name, path.read_bytes(), path.name, **saved.endpoints[name])
        run_judge(study, name)
    with open_study(study.database.file) as kept:
        return kept.verdicts(question)


def of_judge(verdicts, name):
    """One judge's verdicts, in the order of their items' texts."""
    own = verdicts[verdicts.judge == name].sort_values(["prompt", "response"])
    return own[["prompt", *COMPARED]].map(str).to_dict("records")
