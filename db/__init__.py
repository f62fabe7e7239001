"""Storage, and the rules that keep it consistent. All SQL lives here.

Each folder holds one job, and the modules at this level are what they share. A function that takes
an `Access` opens its own transaction and checks the person's role. One that takes a `Session` is
part of its caller's transaction.
"""
