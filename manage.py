#!/usr/bin/env python
from postern.console.main import main

if __name__ == "__main__":
    main()
