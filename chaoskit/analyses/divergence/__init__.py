"""How twins that start a little apart diverge."""
