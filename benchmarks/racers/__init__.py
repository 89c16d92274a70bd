"""Programs that train until a `Referee` stops them. Each race is a new process of one of them."""
