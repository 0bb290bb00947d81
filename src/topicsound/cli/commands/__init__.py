"""The subcommands. They import the library lazily, so that --help is fast."""
