"""The command line: one file a command. Each imports the library only when it runs."""
