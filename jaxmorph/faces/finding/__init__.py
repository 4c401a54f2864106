"""Finding the face in a photo, and its landmarks."""
