import re
from pathlib import Path

import verifier_client


def test_the_exported_names_load_and_are_the_documented_ones():
    page = (Path(__file__).parents[2] / "docs" / "python.md").read_text()
    for name in verifier_client.__all__:
        assert getattr(verifier_client, name).__name__ == name
        assert re.search(rf"\b{name}\b", page), name
