"""The subcommands of `ttconform`, one module each, with `arguments(parser)` and `main(options)`."""
