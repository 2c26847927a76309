"""Expression graphs. A model is plain scalar Python; run on symbols, it records one."""
