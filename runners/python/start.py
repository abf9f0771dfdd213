"""The program of a child process that hosts one Python skill."""

from skillmesh._host import main

main()
