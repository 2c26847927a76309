"""The same engine on NVIDIA's GPUs: one thread is one lane."""
