"""Methods that are here to repeat an article's experiment. docs/svm.md has the outcomes."""
