"""The program of a child process in which the Node runner hosts Python skills."""

# A process that a skill starts with multiprocessing imports this file again, under another name.
if __name__ == "__main__":
    from skillmesh._child.host import main

    main()
