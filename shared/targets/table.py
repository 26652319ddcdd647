"""The former home of `Target`."""

from shared.targets.target import Target as Target
