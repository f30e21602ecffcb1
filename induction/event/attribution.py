def attribute(*a): raise NotImplementedError
