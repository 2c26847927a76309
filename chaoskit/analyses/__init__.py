"""One package for each subject, with its options, computing, summary and figure."""
