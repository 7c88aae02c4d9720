"""From marks to scores, and to the next questions."""
