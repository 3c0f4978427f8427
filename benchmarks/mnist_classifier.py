"""Fidelity, time and memory of `method="fit"` on a 784-64-32-10 MNIST classifier."""

import resource
import sys
import time
from pathlib import Path

import numpy as np

import mofn

from common import argument_parser, print_table

MODEL = "models/mlp-mnist/robust_model_sigmoid_linear.onnx"
TRAINING_ROWS = 60_000


def peak_gigabytes() -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--max-literals", type=int, default=1500)
    parser.add_argument("--rows", type=int, default=TRAINING_ROWS, help="the first so many images")
    parser.add_argument("--max-weight", type=int, default=3)
    parser.add_argument("--save", type=Path, help="where to keep the rules")
    arguments = parser.parse_args()
    network = mofn.load_network(arguments.data / MODEL)
    train, test = np.split(np.load(arguments.data / "mnist.npz")["X"] > 127, [TRAINING_ROWS])
    start = time.process_time()
    kb = mofn.extract(
        network,
        train[: arguments.rows],
        max_literals=arguments.max_literals,
        max_weight=arguments.max_weight,
        progress=True,
    )
    seconds = time.process_time() - start
    if arguments.save:
        mofn.save(kb, arguments.save)
    answers = np.array(network.class_names)[network.forward(test)[-1].argmax(axis=1)]
    graded, hard = (np.mean(mofn.predict(kb, test, hard=hard) == answers) for hard in (False, True))
    figures = {
        "rows": f"{arguments.rows:,}",
        "max_weight": arguments.max_weight,
        "rules": len(kb.rules),
        "literals": f"{kb.literal_count:,}",
        "fidelity": f"{graded:.3f}",
        "read hard": f"{hard:.3f}",
        "CPU s": f"{seconds:.0f}",
        "peak GB": f"{peak_gigabytes():.2f}",
    }
    print_table(list(figures), [list(figures.values())])


if __name__ == "__main__":
    main()
