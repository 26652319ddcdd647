"""From untrusted samples and trusted examples to a verdict. Start reading at `api.verify`."""
