"""The loop under simulated attack, beside the same model frozen.

Each scenario is played as `spamloop simulate` plays it. Shares are of all messages of a phase: each
of the default scenario's, and the last of the others'.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np

from benchmarks.corpora import CONFIG, collection
from spamloop.simulate.run import Player
from spamloop.simulate.scenario import load_scenario
from spamloop.simulate.traffic import build_traffic

SCENARIOS = ("default", "brands", "stacked", "padding", "careless", "balanced", "business")


def run(name: str, seed: int) -> list[list[float]]:
    """For each phase: spam blocked, spam held and ham blocked, live and then frozen."""
    scenario = load_scenario(name)
    config = scenario.configure(CONFIG).updated({"seed": seed})
    player = Player(scenario, build_traffic(scenario, collection(), config, seed))
    with player.live(config) as (_, live):
        tables = live, player.frozen(config)
    return [
        [
            (table.filter(phase=phase.name, truth=truth)["route"] == route).mean()
            for table in tables
            for truth, route in (("spam", "spam"), ("spam", "review"), ("ham", "spam"))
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
    print("| Scenario: phase | Spam blocked + held | Frozen: blocked | Ham blocked: live, frozen |")
    print("|---" * 4 + "|")
    with ProcessPoolExecutor(options.workers) as pool:
        for name in options.scenarios:
            means = np.mean(list(pool.map(partial(run, name), seeds)), axis=0)
            phases = list(zip(load_scenario(name).phases, means, strict=True))
            for phase, shares in phases if name == "default" else phases[-1:]:
                cells = "{0:.0%} + {1:.0%} | {3:.0%} | {2:.2%}, {5:.2%}".format(*shares)
                print(f"| {name}: {phase.name} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
