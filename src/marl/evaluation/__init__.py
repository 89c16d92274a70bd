"""Playing policies without learning: scores, records, films and the live window."""
