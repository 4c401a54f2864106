"""Operations on pictures that know nothing of faces: resizing, warping, masks and wavelets."""
