"""The BDD and SAT solvers. They run in a child process, so they import nothing above `logic`."""
