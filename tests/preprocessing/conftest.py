import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def log(rng):
    """Two machines of 200 seconds, with no flaw."""
    seconds = np.tile(np.arange(200), 2)
    return pd.DataFrame(
        {
            "machine": np.repeat(["a", "b"], 200),
            "time": pd.Timestamp("2024-03-25 10:00") + pd.to_timedelta(seconds, "s"),
            "ramp": np.arange(400.0).clip(min=5),  # an exact line would be a clock
            "noise": rng.normal(size=400),
            "switch": seconds // 25 % 2 == 1,
            "fault": ((seconds >= 63) & (seconds < 107)).astype(int),
        }
    )
