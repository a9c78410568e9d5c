"""`gatepost demo`: a bundled server that misbehaves, and a client that shows what it gets."""
