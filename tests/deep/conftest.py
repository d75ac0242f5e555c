from importlib.util import find_spec

import pytest

collect_ignore_glob = [] if find_spec("torch") else ["test_*.py"]


@pytest.fixture
def pretrained_sizes(monkeypatch):
    from skts.deep import PAITSClassifier

    sizes, pretrain = [], PAITSClassifier.pretrain

    def spy(self, records):
        sizes.append(len(records))
        return pretrain(self, records)

    monkeypatch.setattr(PAITSClassifier, "pretrain", spy)
    return sizes
