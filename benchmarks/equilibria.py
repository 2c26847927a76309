"""How long a small system's equilibria and branches take beyond start-up, compiling included."""

import subprocess
import sys

RUNS = [
    {"system": "lorenz"},
    {"system": "lorenz", "x": "rho=0:30"},
    {"system": "henon", "x": "a=-0.5:1.5"},
    {"system": "double"},
]
# The first run loads the libraries and the engine, and shares no kernel with the second.
SCRIPT = """
import time, chaoskit
chaoskit.simulate(system="logistic", t_max=2)
began = time.process_time()
chaoskit.equilibria(**{options}, workers=1)
print(time.process_time() - began)
"""


def measure(options: dict[str, str]) -> float:
    command = [sys.executable, "-c", SCRIPT.format(options=options)]
    return float(subprocess.run(command, capture_output=True, check=True).stdout)


if __name__ == "__main__":
    print("| Options | CPU time |\n|---|---|")
    for options in RUNS:
        line = " ".join(f"--{name} {value}" for name, value in options.items())
        print(f"| `{line}` | {min(measure(options) for _ in range(2)):.2f} s |")
