compile = Compiled = None
