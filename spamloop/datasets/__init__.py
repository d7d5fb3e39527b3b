"""The public corpora and the model-written texts, with their credits."""
