"""The `fastclust` command: its options, the files that it reads, and what it prints."""
