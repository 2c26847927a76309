"""Machine code from graphs: explicit LLVM vectors, one lane for each trajectory."""
