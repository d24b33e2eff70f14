# Tests are registered here.
