"""The verifier: a classical client that certifies what a quantum prover returns.

docs/python.md describes these names. Each loads on first use, so that commands start quickly.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from shared.classifiers.rotation import Rotation as Rotation
    from shared.errors import InputError as InputError
    from shared.errors import MalformedReplyError as MalformedReplyError
    from shared.errors import NoVerdictError as NoVerdictError
    from shared.errors import QverifyError as QverifyError
    from shared.targets.loading import as_target as as_target
    from shared.targets.loading import load_target as load_target
    from shared.targets.loading import parse_target as parse_target
    from shared.targets.target import Target as Target
    from verifier_client.learning.api import learn as learn
    from verifier_client.predictor import Predictor as Predictor
    from verifier_client.readers import as_counts as as_counts
    from verifier_client.readers import as_examples as as_examples
    from verifier_client.readers import read_counts as read_counts
    from verifier_client.readers import read_examples as read_examples
    from verifier_client.rectification.api import rectify as rectify
    from verifier_client.remote.client import Prover as Prover
    from verifier_client.reports import write_verdict_report as write_verdict_report
    from verifier_client.reports.rectification import (
        write_rectification_report as write_rectification_report,
    )
    from verifier_client.reports.robustness import (
        write_robustness_report as write_robustness_report,
    )
    from verifier_client.robustness.certification import certify as certify
    from verifier_client.robustness.certification import certify_counts as certify_counts
    from verifier_client.robustness.certification import certify_exact as certify_exact
    from verifier_client.verification.api import verify as verify
    from verifier_client.verification.verdict import Verdict as Verdict

_EXPORTS = {
    "shared.errors": "InputError MalformedReplyError NoVerdictError QverifyError",
    "shared.classifiers.rotation": "Rotation",
    "shared.targets.loading": "as_target load_target parse_target",
    "shared.targets.target": "Target",
    "verifier_client.remote.client": "Prover",
    "verifier_client.learning.api": "learn",
    "verifier_client.predictor": "Predictor",
    "verifier_client.readers": "as_counts as_examples read_counts read_examples",
    "verifier_client.rectification.api": "rectify",
    "verifier_client.reports": "write_verdict_report",
    "verifier_client.reports.rectification": "write_rectification_report",
    "verifier_client.reports.robustness": "write_robustness_report",
    "verifier_client.robustness.certification": "certify certify_counts certify_exact",
    "verifier_client.verification.verdict": "Verdict",
    "verifier_client.verification.api": "verify",
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names.split()}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
