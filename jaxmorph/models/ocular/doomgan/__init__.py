"""DOOMGAN (section 3.1) as its released code has it, since the published checkpoints need that."""
