"""Runs every benchmark, each in a process of its own."""

import subprocess
import sys

BENCHMARKS = (
    *("starter", "streams", "ablation", "wrong_labels", "gateway"),
    *("accuracy", "evasion", "false_alarms", "categories", "scoring_speed", "published"),
    *(
        "loop",
        "replays",
        "drift",
        "estimates",
        "scale",
        "rules",
        "service",
        "smpp",
        "year",
        "cluster",
        "kills",
    ),
)

failed = []
for name in BENCHMARKS:
    print(f"\n## {name}\n", flush=True)
    if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"]).returncode:
        failed.append(name)
sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
