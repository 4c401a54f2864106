"""What an evaluation writes: results, score files and the page."""
