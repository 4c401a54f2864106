"""DOOMGAN (section 3.1), which morphs two eyes by mixing their codes. Start at `autoencoder.py`.

It follows the released code where that differs from the paper, as the published checkpoints need.
`critic.py` serves only in training, which is in `training/tasks/doomgan.py`. The morph itself is
`morph_batch` in `methods/morph/ocular.py`, and the landmarks come from `../eye_landmarks.py`.
"""
