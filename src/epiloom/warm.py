"""`python -m epiloom.warm [ENGINE...]` compiles the kernels of these engines, or of all, ahead of their first use."""

from epiloom.cli.warm import main

if __name__ == "__main__":
    main()
