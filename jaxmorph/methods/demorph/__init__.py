"""Demorphers: a document and a live capture in, the accomplice out."""
