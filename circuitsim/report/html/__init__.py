"""Reports as HTML, for the page of `run --html` and for notebooks."""
