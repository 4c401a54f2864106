"""What a run keeps: its work directory, checkpoints and logs."""
