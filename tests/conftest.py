import os
import socket
from pathlib import Path

import numpy as np
import pytest
from threadpoolctl import threadpool_limits


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def data_home():
    """The directory of public data sets. Without it, a test that needs it skips."""
    if not os.environ.get("SKTS_DATA"):
        pytest.skip("SKTS_DATA is not set")
    return Path(os.environ["SKTS_DATA"])


@pytest.fixture(autouse=True, scope="session")
def limit_threads():
    with threadpool_limits(1):
        yield


@pytest.fixture(autouse=True)
def small_ensemble(request, monkeypatch):
    """The common tests fit AutoClassifier hundreds of times, and not for accuracy."""
    if request.path.stem in ("test_common", "test_ecosystem", "test_input"):
        monkeypatch.setattr("skts.classification._forest._N_TREES", 10)
        monkeypatch.setattr("skts.classification._bank._N_FEATURES", 1000)


@pytest.fixture(autouse=True)
def no_network(monkeypatch):
    resolve = socket.getaddrinfo

    def resolve_loopback_only(host, *args, **kwargs):
        assert host in ("127.0.0.1", "localhost", "::1"), f"a test looked up {host}"
        return resolve(host, *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", resolve_loopback_only)
