"""What the tests of IBM's client share."""

import pytest

from prover_server.tasks.sampling import SamplingTask
from shared.targets.expressions import parse_expression
from tests.ibm_stand_in.account import API_KEY, CRN

TASK = SamplingTask(parse_expression("x0 ^ x1 ^ x4 ^ x9", 11), 200, seed=0)
_PREPARED = {}


def with_shots(shots):
    return SamplingTask(TASK.target, shots, seed=0)


def submit(remote, task=TASK):
    """Each task is compiled once, for whichever device its first test offers."""
    if task not in _PREPARED:
        _PREPARED[task] = remote.prepare(task)
    return remote.submit(_PREPARED[task], "tag")


def raises_plainly(kind, call, *arguments, match=None):
    with pytest.raises(kind, match=match) as caught:
        call(*arguments)
    assert API_KEY not in str(caught.value)
    assert CRN not in str(caught.value)
    assert caught.value.__cause__ is None
