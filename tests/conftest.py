pytest_plugins = ["tests.rig.guards", "tests.rig.fixtures"]
