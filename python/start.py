"""The program of a child process that hosts one Python skill."""

from skillmesh._child.host import main

main()
