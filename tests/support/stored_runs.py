"""Studies whose runs have the values that a test chooses."""

import json

from thalweg import Study
from thalweg.study.outline import Outline, Pair, ProblemFacts, Settings
from thalweg.study.store import Row, Store


def study_of(problems, *, goal=None, maximize=False):
    """Build a study from {problem: {algorithm: runs}}. A run is a loss, a dict or None."""
    pairs = [
        Pair(problem, name, *((None, "no") if runs is None else (f"{problem}/{name}",)))
        for problem, rivals in problems.items()
        for name, runs in rivals.items()
    ]
    facts = tuple(ProblemFacts(problem, 2, 100, None, maximize) for problem in problems)
    names = tuple(dict.fromkeys(pair.algorithm for pair in pairs))
    outline = Outline(Settings(runs=100, goal=goal), facts, names, tuple(pairs), "")
    usual = {"stop": "budget", "message": "", "spent": 100, "nit": 1, "seconds": 1, "metrics": {}}
    with Store.writing(None, outline) as store:
        for pair in filter(lambda pair: pair.key, pairs):
            for number, run in enumerate(problems[pair.problem][pair.algorithm]):
                fields = run if isinstance(run, dict) else {"fun": run}
                result = usual | {"failed": run is None} | fields
                store.add(pair.key, number, Row(json.dumps(result), "{}", b"", "null"))
    return Study(store, outline)
