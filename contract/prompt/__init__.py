"""A request as the provider renders it: the judge's idea of "the same"."""
