@rem Stands in on Windows for the `exec` of POSIX shells, which `npm start` uses.
@%*
