"""Charts of regimes, which `bifurcation` makes when it is given two axes."""
