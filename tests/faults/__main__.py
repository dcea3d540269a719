"""`make faults`: a long trial on each set-up."""

import argparse
import sys
import tempfile
import time
from pathlib import Path

from tests.faults.trial import Trial

parser = argparse.ArgumentParser(prog="make faults", description="Needs PostgreSQL, Redis and Vault.")
parser.add_argument("--writes", type=int, default=10_000, help="on each set-up")
parser.add_argument("--rounds", type=int, default=3, help="how often each fault strikes")
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--only", choices=["embedded", "production"])
options = parser.parse_args()

kept = True
for name in [options.only] if options.only else ["embedded", "production"]:
    began = time.monotonic()
    with (
        tempfile.TemporaryDirectory(prefix="postern-faults-") as folder,
        Trial(Path(folder), production=name == "production", seed=options.seed, patient=True) as trial,
    ):
        faults = trial.run(options.writes, options.rounds)
        recovered, breaches = trial.works_again(), trial.breaches()
        sys.stdout.write(
            f"{name}, seed {options.seed}: {len(trial.traffic.writes):,} writes and {faults} faults in "
            f"{time.monotonic() - began:.0f} s. The service received {len(trial.traffic.received):,}.\n"
            f"  Calls by state: {trial.states()}\n  Working again: {recovered}\n"
            f"  Promises broken: {({promise: cases[:5] for promise, cases in breaches.items()}) or 'none'}\n"
        )
        kept &= recovered and not breaches
sys.exit(not kept)
