"""Every timing, one after another: python -m benchmarks"""

import subprocess
import sys

for _part in ("speed", "features", "million", "team"):
    print(f"\n{_part}\n", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{_part}"], check=True)
