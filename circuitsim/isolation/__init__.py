"""Work done in a process of its own, which can always be stopped and whose crash harms nothing else."""
