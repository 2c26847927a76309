"""What a dynamical system is: its equations and events as data, and systems made from systems."""
