"""`bench channels`: how much can be hidden in the characters of each language, and what is left after cleaning."""
