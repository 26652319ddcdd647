"""The main job: from untrusted samples and trusted examples to a verdict."""
