"""The loop under simulated attack, beside the same model frozen.

Each scenario is played as `spamloop simulate` plays it. Shares are of all messages of a phase: each
of the default scenario's, and the last of the others'.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np

from benchmarks.corpora import CONFIG, collection
from spamloop.simulate.arms import Arm, baselines
from spamloop.simulate.plan import scenario_plan
from spamloop.simulate.run import job_of, table_of
from spamloop.simulate.scenario import load_scenario
from spamloop.simulate.scoring import outcomes_of

SCENARIOS = ("default", "brands", "stacked", "padding", "careless", "balanced", "business")


def run(name: str, seed: int) -> list[list[float]]:
    """For each phase: spam stopped, ham lost and ham late, live and then frozen."""
    scenario = load_scenario(name)
    config = scenario.configure(CONFIG).updated({"seed": seed})
    plan, arms = scenario_plan(scenario, collection(), config), [Arm(), baselines(True, {})[0]]
    tables = [table_of(job_of(plan, config, arm)) for arm in arms]
    return [
        [
            getattr(outcomes_of(table.filter(phase=phase.name)), measure)
            for table in tables
            for measure in ("spam_stopped", "ham_lost", "ham_late")
        ]
        for phase in scenario.phases
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", default=SCENARIOS)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=0, help="tune on 1000 and above")
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    print("| Scenario: phase | Spam stopped: live, frozen | Ham lost: live, frozen | Ham late |")
    print("|---" * 4 + "|")
    with ProcessPoolExecutor(options.workers) as pool:
        for name in options.scenarios:
            means = np.mean(list(pool.map(partial(run, name), seeds)), axis=0)
            phases = list(zip(load_scenario(name).phases, means, strict=True))
            for phase, shares in phases if name == "default" else phases[-1:]:
                cells = "{0:.0%}, {3:.0%} | {1:.2%}, {4:.2%} | {2:.2%}".format(*shares)
                print(f"| {name}: {phase.name} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
