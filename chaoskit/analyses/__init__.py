"""One file for each analysis. It plans a run, solves cells in memory, and summarises them."""
