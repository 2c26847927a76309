"""What the analyses share: a cell, its check, scales and extending. It knows no subject."""
