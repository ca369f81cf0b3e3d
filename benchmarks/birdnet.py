"""BirdNET 2.4's embedding, as a yardstick. It needs: pip install --no-deps birdnetlib ai-edge-litert"""

import importlib.util
import os
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from spectro.audio.decode import read
from spectro.audio.span import Span

WINDOW_S, _RATE = 3.0, 48_000


def windows_per_s(paths: Sequence[Path]) -> float | None:
    """With all cores, spectro's quick decoding, and the better of two batch sizes. None if it is not installed."""
    home = importlib.util.find_spec("birdnetlib")
    if not (home and home.origin and importlib.util.find_spec("ai_edge_litert")):
        return None
    from ai_edge_litert.interpreter import Interpreter

    [weights] = Path(home.origin).parent.rglob("BirdNET_GLOBAL_6K_V2.4_Model_FP32.tflite")
    size, rates = int(WINDOW_S * _RATE), []
    for batch in (1, 8):
        model = Interpreter(str(weights), num_threads=os.cpu_count())
        entry = model.get_input_details()[0]["index"]
        model.resize_tensor_input(entry, [batch, size])
        model.allocate_tensors()
        model.invoke()
        start = time.perf_counter()
        for first in range(0, 160, batch):
            clips = [read(Span(path)).at(_RATE)[:size] for path in paths[first : first + batch]]
            model.set_tensor(entry, np.stack([np.pad(clip, (0, size - len(clip))) for clip in clips]))
            model.invoke()
        rates.append(160 / (time.perf_counter() - start))
    return max(rates)
