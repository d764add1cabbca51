"""A bounded fuzz run of the reply parsers: python -m benchmarks.fuzz [EXCHANGES] [FIRST_SEED]"""

import asyncio
import sys
import tempfile
from pathlib import Path

from tests.support import fuzzing
from tests.support.in_process import policy_from


def main(count: int = 100_000, first_seed: int = 0) -> None:
    with tempfile.TemporaryDirectory() as folder:
        policy = policy_from(Path(folder), fuzzing.POLICY)
    endings = asyncio.run(fuzzing.run(policy, range(first_seed, first_seed + count)))
    print(f"{count} mangled exchanges, and no SDK read a call that had not passed. Endings: {dict(endings)}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
