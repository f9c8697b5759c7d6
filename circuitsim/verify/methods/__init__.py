"""Ways to score checks. Each is a module with `score(job, todo)`, and its name in `options.METHODS`.

A method records in the job what it finds out, and leaves the other checks alone.
"""
