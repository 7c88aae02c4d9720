"""From marks to scores, a ranking, the next questions and a cut-off. Arrays in, arrays out."""
