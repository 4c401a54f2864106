"""The geometry of faces and eyes: finding, aligning and cropping them."""
